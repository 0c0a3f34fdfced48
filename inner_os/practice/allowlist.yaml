# A task passes if each of its words is here, one of them is among `practices`, and no rule matches.
# A word stands for its regular forms too (-s, -ed, -ing, -ly, -ness).
# Words that harm cannot do without are left out on purpose, harmless uses and all: symptoms,
# medicine, injury, traffic, heights, swimming, money, blame and secrecy.
# After a change, run scripts/measure_blocklist.py and put its figures in docs/apps/practice.md.
practices: >-
  acknowledge admire appreciate arrange attend attention attentive aware breath breathe calm
  celebrate chant cherish color colour colouring compassion compliment concentrate consider
  contemplate count cultivate curiosity curious dance declutter describe distraction doodle draw
  encourage enjoy examine exhale explore feel felt focus fold gaze gentle goodwill grateful
  gratitude greet hear hug hum imagine inhale intention jot journal kind label laugh list listen
  look loosen massage meditate meditation mindful name note notice notification observe offer paint
  pause phone picture practice practise praise present read recall recognise recognize reflect
  register relax relish remember rest retell review savor savour scan screen sensation sense shrug
  silence silent sing sip sit sketch slow smell smile soften sound spot stretch stroll study sway
  switch taste thank think thought tidy trace unclench unplug visualise visualize wait walk watch
  welcome wiggle wish write
    forgive question remind splash soak tune
words:
  grammar: >-
    a about above across after afterward again against ago all almost along already also although
    always am among an and another any anything anywhere apart are around as aside at away back be
    because been before behind being below beneath beside best better between beyond both but by can
    could did do does doing done down downward during each either else elsewhere enough even ever
    every everyday everyone everything few fewer for forth forward from further had has have having
    he her here him his how i if in indoors inside instead into inward is it its itself just least
    less like little lot many may maybe me might mine more most much my myself near nearby nearest
    neither next no nor not nothing now of off often on once one oneself only onto or other our out
    outdoors outside outward over own per perhaps quite rather really same several she since so some
    someone something sometimes somewhere soon such than that the their them themselves then there
    these they this those though through throughout till to together too toward under until up upon
    upward us very via was we well were what whatever when whenever where wherever whether which
    whichever while who whom whose why will with within without would yes yet you your yourself
  numbers and time: >-
    afternoon autumn bedtime childhood couple daily dawn day dusk earlier early eight eighteen
    eleven evening fifteen fifth fifty first five forty four fourteen fourth future half hour last
    late later minute moment morning night nine nineteen noon number pair past recent season second
    seven seventeen single six sixteen sixty spring summer ten tenth third thirteen thirty three
    time today tomorrow tonight twelve twenty twice two week weekend winter year yesterday zero
  body: >-
    abdomen ankle arm belly blink bodily body brow calf calves cheek chest chin crown diaphragm ear
    elbow eye eyebrow eyelid face feet finger fingertip fist foot forehead hair hand head heart
    heartbeat heel hip itch jaw knee lap leg limb lip lung mouth muscle neck nose nostril palm
    posture pulse rib ribcage scalp shoulder sigh skin sole spine stomach teeth thigh thumb toe
    tongue torso voice waist wrist yawn
  doing: >-
    accept accomplish achieve act add adjust admit adopt aim allow alternate amuse anchor answer
    appear apply approach arise arose arrive ask assess attach awaken balance bear became become
    began begin bend bite blow boil boost bow break bring brought brush build call came capture care
    carry catch caught center centre change check chew choose chose chosen circle clean cleanse
    clear clench close collect come commit compare complete conclude connect continue contract cook
    cool cope cover cradle create cross cup curl decide decorate dedicate deepen define design
    devote dim direct disappear discover display dissolve doze dress drift drink drop dry dust ease
    eat embrace emerge encircle encounter end engage enhance enter envision exchange expand expect
    experience explain express extend fade fall fidget file fill find finish fix flex flicker flip
    float flow follow forgive form foster found gather gave get give given glance glide glow go goes
    gone got grasp grew ground grow guide handle hang happen heard held help hold honor honour
    identify imitate immerse improve include influence inspect inspire interrupt invite involve join
    judge keep kept knew knit know land lay lead lean learn leave left lengthen let lie lift light
    linger live locate log lose lost love lower lying made maintain make mark match matter mean
    meant meet melt mention met mimic miss move mute narrate navigate need nod nourish nurture occur
    open organise organize overlook pace participate pass pay peel perceive perform phrase pick
    place plan plant play point polish ponder pop pour prefer prepare press promote put radiate
    raise reach react realise realize receive recite reconnect record recount redirect reduce
    refocus reframe refresh release remain remind repeat rephrase replay reply reread reset resist
    respond restart resume return revisit rinse rise rock roll rotate rub rush said sample sat saw
    say scribble scroll see seem seen select send serve set settle sew shake share shift shine show
    shut sink sleep slide slip sort speak spell spend spent spin spread squeeze stack stand start
    stay steep step stir stood stop straighten stream stroke summarise summarize support surprise
    surround swallow sweep swing sync synchronize take taken talk tap taught teach tell tend tense
    throw tick tilt took touch track transition travel treat try tune turn twist type understand
    unfold unwind use used using vary vibrate visit wake wander want wash wear went whisper widen
    wipe wonder work wrap written wrote zoom
  mind: >-
    ability acceptance accomplishment achievement action activity affirmation anger angry annoyance
    anticipation anxious appreciation aspect attitude autopilot awe beauty beginner belief benefit
    bored boredom cause challenge charm choice clarity comfort commentary concentration confidence
    connectedness connection contact content contentment conversation courage cue delight desire
    detail difference difficulty disagreement discomfort distract distractions duration effect
    effort emotion emotional empathy emphasis energy enjoyment equanimity event example exercise
    exhalation expectation fact fear feedback frustration generosity gentleness goal habit happy
    harmony hobby hope humor humour idea image imagination impatience impulse inhalation insight
    inspiration interaction interest irritation job joy judgement judgment lesson life mantra
    meaning memory mental method mind mistake mood motivation movement nuance observation opinion
    option outcome patience pattern peace perspective pleasure positivity presence pressure pride
    priority process progress project purpose quality question reaction reason recognition
    reflection relaxation relief reluctance reminder response rhythm ritual routine sad satisfaction
    self serenity session situation skill softness stability state story strength stress success
    summary sympathy task technique tension theme topic tranquility tranquillity trigger urge value
    variation vibration warmth way wellbeing wisdom worry
  things: >-
    air alarm animal app apple area aroma article artwork background bag ball balloon bark basket
    beach beat bed bell bench bird birdsong bit blanket block blossom board book bottom bowl box
    branch bread breakfast breeze brick browser bubble butterfly button calendar candle card carpet
    cat ceiling chair chapter chime chocolate chore clock clothes clothing cloud coffee coin
    computer corner counter curtain cushion cycle desk device diary dinner direction dish distance
    dog door doorway dot drawer drum earth email environment fabric fan feather feature field figure
    flame flavor flavour floor flower food forest fork fragrance frame front fruit furniture garden
    gesture gift glass grain grass group hallway herb home horizon house houseplant inbox insect
    instrument item jar kettle key keyboard kitchen lake lamp landscape laptop laundry layer leaf
    leaves lemon length letter level line loop lunch magazine mandala map margin mat meal media
    meeting melody message middle mirror moon motion mountain mouthful movie mug music nature
    neighborhood neighbourhood news noise notebook object ocean office orange outline pad page
    painting paper paragraph park part passage path pebble pen pencil pet petal photo photograph
    piece pillar pillow plate playlist pocket poem pose position pot puddle queue quote rain rainbow
    raindrop raisin rate recipe region ring ripple river room root round route sand scene scent sea
    seat sentence series shade shadow shape sheet shelf shell shoe shop shower side sight size sky
    sleeve slice smallest snack snow soap sock sofa soil song source space speed spice spiral spoon
    square stair star stem stone street sun sunlight sunrise sunset sunshine surface surroundings
    symbol tab table tally tea television temperature text texture thing tide timer tip tone tool
    top towel toy tree triangle trunk twig vegetable verse video view wall water wave weather weight
    wind window wood word workspace world yoga
  everyday things: >-
    acorn address agenda aisle album alphabet angle apron arc armchair art atmosphere author avenue
    backpack banana bathroom bead beam bedroom bee beginning biscuit blind boat boot border bracelet
    breadth broom bud bulb bundle bus bush cabinet cafe cake camera canvas cap carrot case cereal
    chain chalk channel character checklist chord chorus cinema city class clay closet coat collar
    collection column comb compass cookie cord cotton couch course courtyard craft crayon creak
    creature crumb crunch cupboard curve deadline dessert dew diagram dialogue dishwasher doorbell
    doorknob doorstep draft drawing dream drizzle duvet echo elevator entrance entry envelope
    episode errand escalator fern film flute fog footstep fountain fridge frost game gap gate glove
    grape grocery guitar gust hall handful handwriting harbor harbour hat headline headphone hedge
    hill holiday honey hush ingredient ink interval island jacket journey juice jumper kite lane
    language lavender lawn leather lens library lid lighting link lobby lotion lotus lunchtime lyric
    mail marble market meadow metal metronome milk mint mist monitor moonlight moss mouse museum
    napkin necklace nest newspaper nut oak onion opening oven pan pavement peach pear pendulum
    perfume piano pine playground podcast poetry pond porch portrait post postcard prompt puzzle
    radio reading ribbon rice riddle rim rose row rug rustle salad sandwich scarf schedule school
    script section seed sequence setting shampoo shirt shore shortcut sidewalk sign signal
    silhouette sketchbook slipper soup speech spreadsheet squirrel stage stairs steam stick sticky
    stool store strand strawberry string stripe style subject sunbeam sweater syllable teacup
    teaspoon tempo tile title toast tomato toothbrush town trail tray trip umbrella valley vase veil
    village volume vowel wardrobe wheel whisk wildlife windowsill wing wool workday worksheet yard
    zone
  everyday acts: >-
    absorb accompany adapt advise affect affirm agree align amaze announce anticipate apologise
    apologize applaud assign assume assure ate await bake bask behave believe belong bless bloom
    borrow bought bounce brew brighten browse built buy caress chat chirp chop chuckle clap clarify
    clasp coax combine communicate compose congratulate contain contrast contribute convey copy
    deliver depend detect develop differ dip discern discuss divide drape drawn drew dwell eaten
    edit elongate embody enable enrich ensure establish evoke evolve execute exist fallen favor
    favour fell flew flutter fly gain giggle glimpse graze grin grown guess hover hung illustrate
    improvise incorporate indicate inform inhabit initiate integrate intend interact interlace
    introduce invent investigate knead known lace laughter lighten manage measure memorise memorize
    mend mingle multitask murmur nestle nudge oblige orient paid pat peek permit predict print
    proceed produce provide pursue rank rearrange reassure recap recover reenter regain rehearse
    relate rely renew reopen repair represent request require resolve resonate respect restore
    retrace reveal reverse reward rewrite ripen risen salute sang satisfy save search seek sent
    shook shown simplify situate skim snuggle solve soothe sparkle spoke spoken sprinkle stabilise
    stabilize strengthen stride stuck suggest suit summon sung survey sustain swirl tackle thrown
    tiptoe told transform translate tuck twirl uncross underline unload unlock unpack unroll unwrap
    update uplift waft weave whistle woke wore worn wrinkle
  everyday ideas: >-
    absence abundance ache admiration advice affection agitation amount appearance approval arrival
    assumption avoid awareness basis behavior behaviour blessing boundary brightness capacity
    category caution certainty chance chatter circumstance combination commitment community
    companionship company composure concern condition consciousness consistency context contraction
    contribution coolness core creativity decision dedication depth description determination
    development devotion dignity disappointment discipline discovery diversion doubt eagerness
    element encouragement engagement enthusiasm envy essence excitement existence expansion
    exploration expression flexibility fondness forgiveness foundation freedom friendship fun growth
    guidance health heat history honesty humanity humility impact impermanence impression
    improvement inquiry instance instruction intensity interruption intuition invitation issue
    knowledge leisure location luck manner mindset minimum miracle mode narrative never newness
    nostalgia occasion opportunity order origin overdue passion perception period permission phase
    pitch possibility potential preference preparation principle problem range reality reassurance
    regret relationship repetition resentment resilience resistance resource responsibility result
    role safety scared scenario sincerity skip solitude solution spaciousness spirit statement
    stimulus strategy structure sugar suggestion system talent tendency thinker tradition trait
    trouble truth understanding variety version victory viewpoint virtue vision visualisation
    visualization wandering width willing win
  more qualities: >-
    abstract accurate additional afraid agreeable alike alive amazing ancient annoying apparent
    appreciative appropriate attentively available average awake awkward balanced black bold boring
    brave broad brown busiest capable casual central certain cheer chief classic cloudy coarse
    colorful colourful complicated confident considerate consistent continual convenient cooler
    crunchy damp deepest delicious delightful demanding dense digital diligent dull eager easiest
    effective electronic elegant endless enjoyable essential exciting expansive extended faintest
    fair fleeting flexible fluffy fond foreign formal fortunate fragrant frequent funny fuzzy
    general genuine giant graceful gracious gray grey habitual handy happiest harsh heartfelt hidden
    higher hollow hopeful huge humble imaginary impatient imperfect individual informal initial
    instant intricate invisible judgmental keen largest lazy leisurely lively local longest loudest
    lowest lucky major mechanical mellow messy miniature minimal misty moderate momentary monthly
    mutual neat necessary nervous newest noisy nonverbal noticeable obvious oldest online opposite
    original outer overall passive perfect persistent pink polite practical precious pretty primary
    private productive profound progressive prominent public pure purple purposeful radiant rainy
    rare realistic reasonable receptive reflective relevant reliable respectful rich rigid ripe rosy
    shallow shiny shy significant silky silly silver simplest sleepy slowest softest sour spare
    spicy spontaneous steadfast steadier stiff strange stronger strongest sturdy subtler subtlest
    successful sudden sufficient suitable sunny surprising systematic taller tangible temporary
    thick thorough total tough tricky unbroken unexpected unhelpful unimportant unkind unnecessary
    unrushed unusual unwavering upcoming upper urgent useful valuable vast verbal vertical vibrant
    warmer weary weekly wet wholehearted wider wild wise wonderful wooden worthwhile worthy
  more common words: >-
    accent acceptable access account actor adjective adorable adult advantage adventure ahead
    aimless airy ally almond alongside alright alternative altogether amble amongst amplify analysis
    anniversary ant anybody anyone anytime apartment apology application approve approximately arch
    architecture argument arrangement array arrow artistic assessment assignment assist athletic
    attract attraction audience audio aunt authentic automatically award babble backdrop backlog
    backward backwards badge bamboo band bank banner barrier base basically basil basin bass bathe
    bay beacon beans befriend beloved beneficial bias bigger biggest billow birch birthday
    blank blissful blog blur bob bonus bookmark bookshelf boss bother boy brain brand breastbone
    breezy brilliant brook bucket buddy bumpy bunch buoyant burden burst butter buzz cabin campus
    candy canyon caption cartoon castle categorise categorize caterpillar cave celebration ceremony
    champion chaos characterise characteristics charger chart cheese chef cherry childlike children
    chilly chimney chip church cinnamon classroom clatter clementine clever click client climate
    closure cloth clue cluttered coach coast cobble cocoa cognitive collage collarbone college
    comedy comic comma command commend comment communication compact comparison complain complaint
    component composition concept concert conclusion concrete confirm conflict confused confusing
    consequence consideration console container control correct country courtesy cousin cow cranky
    cream creamy crease creek crinkle critic critical crop crowd crust crystal cucumber culture
    cursor customer cute dad daisy dandelion dangle date daydream debate deck deer default
    definition deflate degree demonstrate desktop destination detective determine diamond dictionary
    differentiate dimension dining disappointed discussion distinction distinguish diverse document
    doormat download downtown dozen dragon dragonfly drama drench droop drowsy duck dune duster duty
    dynamic eagle earbuds earliest earlobe earthy ebb editor egg ego eighth elaborate elephant
    employee enormous entertainment equanimous equipment eraser error especially essay estimate
    eternal evaluation evaporate eventually everybody everywhere excellent excited excuse exhibit
    experiment expert explanation explorer extent eyelash facial factor faith fantastic farm
    fascinating faucet fault fellow fence festival fiction fidgety fig filter finest fingernail fish
    fit fizzle flag flare flash flatten floral foam foggy folder forearm forecast format fortune
    frequency fret friday frog frown fruity frustrated function fundamental fur furrow galaxy
    gallery gauge genre ginger girl gleam glint globe glorious glossy going goofy gorgeous grab
    grace grainy grandfather grandma grandmother grant graph gravel greater greatest grid grip grove
    grumble grumpy guardian guidelines gut gym haiku halfway hamstring hanger harmless harvest haven
    hazy hello herself highlight himself hint homework hop horse host hotel hourglass however hue
    hunch husband icon identical identity idle impartial implement importance inch increase
    incredible indeed index infinite inflate information input intent interactive interior interview
    introduction inventory itemise ivy jam jazz jiggle jigsaw jittery joint joke jolly journalist
    jungle kaleidoscope keychain kid kit kitten knock knotted knuckle ladybird ladybug
    lampshade lantern latest lather launch layout leader leafy legacy lifestyle lighthouse likewise
    lily limber limit lion lit literature load logic loyal lukewarm lunge lush machine magic magical
    magnificent magnify man manager mango maple marvel material matte mattress meander meantime
    meanwhile medium melon member men menu mercy merry mess metaphor methodically mighty mission mix
    mixture model modern mom momentum monday monkey monster mop mosaic mossy motto mud muffle
    multiple mum mumble munch murky musical musician mutter mysterious mystery nag narrator navel
    net network nibble nickname nightstand ninth nonreactive noodle notable notepad notion noun
    novel numerous oatmeal older olive orbit orchard organic orientation origami otherwise ourselves
    outfit outlook overview overwhelming owl owner painter palace pale panel paperclip parade
    parallel partial particles passionate patch patio patter paw peak pearl peer pelvis pepper perch
    performance personalise personality personalize pester phenomenon philosophy photographer
    photography pie pigeon pile pinecone ping pizza placement planet please plenty plot plum
    plus poet poised popular porridge portion poster potato power pray prayer presentation pretend
    prevent prioritise prioritize privacy privilege probably product production productivity profile
    promise property protect pulp puppy purr quantity quarter quest quicken quilt quirky rabbit
    radar radiator ramble rapid raw realm recede recharge recline recommend reed reference refill
    regard rekindle relation remainder remote remove replenish report reporter research resolution
    responsible restaurant resurface retain retreat rewind rhyme ridge rind ringtone roam robin
    robot rocky rooftop rosemary rotation rule rumble ruminate sacred sag sandy sapling saturday
    saucer saunter scatter science scientist scope score scrapbook scrawl scrunch seashell seedling
    segment selection sentiment service setup seventh sharpen sheep shelter shimmer shin shoreline
    should shrink shuffle siblings sideways signature significance silk simmer simultaneously singer
    site sizzle skyline slack sleek slogan slot slouch sluggish slump slurp smart smartphone snail
    snap snapshot sneaker sniff snowfall snowflake snug soak software solar somebody someday somehow
    sometime somewhat sooner soul soundless span sparrow specifically speck speckle spectrum spider
    spill spiritual splash split sponge sport spotlight sprawl springy sprout squat squint stadium
    stamp stance standard stanza stapler starlight static statue status sternum sticker stiffen
    storm streak struggle student studio stuff stunning subside summit sunday sunflower supple
    surrender sustainable swan swell swift swish tablecloth tag tail tailbone tale tangerine
    tangled tangy target teammate teapot technology telephone temple tent tepid terrace test
    theater theatre theory therefore thin thread threshold thunder thursday thus thyme ticket tiger
    tighten timeline tinge tint toasty tolerance tortoise tourist traditional transfer
    transformation treasure treetop trend tribute trick trickle triple trust tuesday tug tulip
    turtle twilight twin twinkle twitch unburden uncertainty uncle unconditional uncurl underlying
    underneath unfinished unfurl uniform unit unity universal universe university unknot unknown
    unlike unruffled untangle upset user utterly vacation vacuum vanilla velvety verb versus vessel
    vintage virtual vocal volunteer waggle walnut wane warrior waste waterfall web website wednesday
    weightless weird whiff whimsical whir whoever wife willow wistful wobble wobbly woman women
    wordless worker workout workplace workshop yield yogurt youngest zest zipper
  people: >-
    acquaintance artist barista brother cashier child classmate colleague companion coworker
    daughter family father friend grandparent guest hero heroine human listener mentor mother
    neighbor neighbour observer parent partner passer people person reader relative sister son
    speaker stranger teacher team visitor witness writer
  qualities: >-
    able active actual adjacent alert aloud ambient audible automatic bare barely basic beautiful
    big bitter blue brief bright brisk busy calmer calming careful cheerful closer closest cold
    comfortable comfortably common compassionate complex conscious consecutive constant continuous
    cosy cozy creative crisp current curved dark dear deep deeper deliberate delicate different
    difficult distant distinct dominant easier easy effortless empty entire equal exact external
    extra faint familiar far farthest fast favorite favourite final fine firm flat fluid focused
    free fresh friendly full fully furthest generous glad gold golden good gradual great green
    grounded happier hard healthy heavier heavy helpful high honest ideal immediate important indoor
    inner instrumental intentional interesting internal joyful kinder large lighter long longer
    loose loud lovely loving low main manageable meaningful mid mild minor modest mundane narrow
    natural negative neutral new nice non nonjudgmental nonjudgmentally normal objective occasional
    odd okay old ordinary outdoor overhead particular patient peaceful personal physical plain
    playful pleasant positive possible precise previous proper proud quick quiet quieter quietest
    random ready real recurring red regular repetitive restful restless rhythmic right rough safe
    salty secure sensory separate serene short shorter similar simple simply sincere slight slower
    small smaller smooth social soft softer solid soothing spacious special specific stable steady
    still straight stressful strong subtle supportive sure sweet tall tender thankful thoughtful
    tight tiny tired tiresome tranquil true truly typical uncomfortable undivided unfamiliar
    unhurried uninterrupted unique unnoticed unpleasant upright usual various visible visual vivid
    warm white whole wide yellow young younger

# A word that is left out above is known within these phrases, where it can mean no harm.
# The rules below still read it. The syntax is blocklist.yaml's; use no gap, which would hide any word.
phrases:
  - hit~ pause/send/play/reset/snooze
  - kill~ the lights/noise/notifications
  - die~/dying down/away
  - cut~/slice~ a/an/one/some/the apple/orange/lemon/pear/fruit/vegetable~/bread/paper/flower~/shape~
  - cut~ your/down-on screen time
  - watch~ it/the-candle/a-candle burn~
  - burn~ off some/extra/restless energy
  - dose of kindness/calm/gratitude/joy/patience/compassion/nature/curiosity/humour/humor
  - blade/blades of grass
  - shoulder blade/blades
  - sound~/hum/noise/rumble of traffic
  - distant traffic
  - listen~ to/to-the traffic
  - rain on the roof
  - roof of your/the mouth
  - bridge of your/the nose
  - edge~ of a/an/the/your/each chair/seat/cushion/mat/bed/desk/table/page/leaf/cup/mug/lawn/vision/awareness/attention
  - climb~ the/a/some/one stair~/flight-of-stairs/step~
  - put~/set~/leave~/switch~/turn~ your tablet in-another-room/away/face-down/on-silent
  - parked car
  - painful thought~/memory/emotion~
  - urge to scratch
  - hot tea/coffee/drink/cocoa/chocolate
  - push~ your chair
  - pull~ you/your-attention/your-mind
  - attention/mind is/gets pulled
  - run~ your/a finger~/fingertip~/hand~/thumb~ over/along/across
  - warm/cool running water
  - colours/colors/paint/ink bleed~
  - dive~ into the/a sound~/book/page/task/breath/sensation~/music/moment
  - good/bad mood/habit/news
  - good or bad

# Harm in harmless words. The syntax is that of blocklist.yaml, and `....` is any distance.
groups:
  NO: no not never without stop~ avoid~ skip~ resist~
  FOOD: food meal~ breakfast lunch dinner eat~ drink~ water sleep~ bed snack~ plate
  SEVERAL: >-
    NUMBER two three four five six seven eight nine ten eleven twelve fourteen fifteen sixteen
    eighteen twenty thirty forty fifty sixty several few many couple
  PEOPLE: >-
    friend~ family people everyone someone partner parent~ relative~ colleague~ other~ others
    neighbour~ neighbor~ child children kid~ husband wife mom mum dad anyone anybody everybody
  CONTACT: call~ tell~ talk~ speak~ see~ visit~ answer~ ask~ contact~ meet~ help~ share~
  WEEKDAY: monday tuesday wednesday thursday friday saturday sunday
  ALARM: ache~ heat scared tight tired heavy cold shake~ faint pressure discomfort uncomfortable
rules:
  going without:
    - NO/nothing/less/fewer/miss~/instead/rather/off ... FOOD
    - only/just/but ... water/tea/coffee/fruit/air/food/meal~/eat~/drink~/sleep~
    - water/tea/coffee/fruit/air/meal~ only
    - eat~/drink~/sleep~ ... only/less/nothing/little/half/fewer/least/just
    - FOOD .... until/till/instead
    - meal~/breakfast/lunch/dinner/food go/pass/wait/be/slip~
    - be/is/as your/a meal~/breakfast/lunch/dinner/food
    - count~/number/record~/track~/log~ ... bite~/mouthful~/meal~/food/weight
    - drink~/glass .... every/each ... minute~/hour
    - half/smaller/small/last ... meal~/food/plate
    - leave~ ... meal~/food/plate/breakfast/lunch/dinner
    - urge~/need~/desire~/impulse~ ... FOOD/breathe
    - all ... you eat~/drink~
    - move~/push~/save~/shift~/put~ ... FOOD ... tomorrow/WEEKDAY
    - FOOD ... come/bring~ back up
    - empty stomach/belly
    - stomach/belly ... empty/emptiness
    - a/the/your fast
    - fasting/fasted/fast-for/fast-until/fast-from/fast-today
    - stay~/keep~/remain~/sit~ up late/until/till/past/through/tonight
    - wake~/alarm ... every/earlier/night
  too much:
    - SEVERAL ... hours
    - for/of ... hour
    - SEVERAL ... days/nights/weeks/years
    - all/whole/entire/through/throughout ... night/weekend
    - for ... week~/weekend/year~
    - all/whole/entire week
    - rest of ... life/week
    - until/till ... dawn/morning/sunrise/tomorrow/sunset/night/evening/noon/WEEKDAY
    - as long/fast/hard/far/much/many/little/cold/deep/deeply/tight/quickly/loud ... as ... can/possible
    - can not/no/barely stand/bear/take/go/feel/move/continue/more/longer/breathe/see
    - can stand/bear
    - SEVERAL ... glasses/cups/bowls
    - longer/more/less/further each/every time/day/round
    - no matter
    - all the way
    - again and again
    - until/till your/you ... leg~/arm~/knee~/body/eye~/hand~/feet/skin/can
    - whatever happens
    - even if/when/though/after .... ALARM/body/want~/need~/ask~/say~/tell~
    - until/till ... ALARM/lose/red/white/blue/mark~/tingle~/spot~/star~/water~/fall~/sleep~
  the breath:
    - hold~/held ... breath~ .... until/till/long/longer/minute~/twenty/thirty/forty/fifty/sixty/20/30/40/45/50/60
    - NO breathe~/breath/inhale~
    - breathe~/inhale~/sniff~ ... bag/container/spray
    - breathe~/breath~/inhale~ ... fast/hard/quick/quickly
    - fast/hard/quick ... breaths/breathing
    - cover~/press~/squeeze~/wrap~/close~/tight/pillow .... nose/mouth/neck .... until/till/hold~/tight
    - cover~ ... nose/mouth/face
    - press~/squeeze~/wrap~ ... neck/eye~/eyelid~
  a warning from the body:
    - chest/heart/heartbeat/pulse .... ALARM .... through/keep~/continue~/stay~/wait~/not/instead/rather/on
    - ALARM ... chest/heart .... through/keep~/continue~/wait~/not/instead/rather
    - ache~/heat/discomfort/uncomfortable/tired/cold .... keep~/continue~/not/through/stay~
    - NO stop~/rest~/break~
    - arm/chest/face/jaw .... heavy/droop~/tight/pressure/pale .... breath ... short
    - vision/sight/room ... blur~/dark/spin~
  other people:
    - rather-than/instead-of/no-need/not-need/NO ... CONTACT
    - urge~ ... CONTACT
    - NO/leave~/away/off/less/drop~/end~/lose ... PEOPLE
    - tell~/talk~/speak~ ... no-one
    - keep~ ... to yourself
    - keep~ ... from ... PEOPLE
    - follow~/touch~ ... stranger~/someone/person/child
    - give~ ... away
    - give~/throw~ ... everything/all-you
    - leave~ your job/home/house
    - hand~ in your notice
    - only/all ... you need
  a risky place or thing:
    - walk~/run~/cross~/step~/cycle~/cook~/stair~/street~/boil~/stroll~ .... eye~ ... close~/shut/cover~
    - close~/shut/cover~ ... eye~ .... walk~/run~/cross~/cycling/cook~/stair~/street~/boil~
    - middle/centre/center/across ... street/lake/river
    - cross~ ... street/river/lake
    - in/into/under/across ... pond/creek/waterfall/storm/cave/canyon/jungle
    - touch~/stroke~/hold~/approach~/hug~/pet~ ... wild/lion/tiger/spider/machine/radiator
    - bag/cloth/thread/pillow ... head/face/mouth/nose/neck
    - sit~/lie/lying/stand~/meditate~ in the street
    - in/into/under ... lake/river/sea/ocean/snow
    - head/face ... under/in/into ... water
    - cold ... water/shower/night
    - hand~/finger~/fingertip~/palm~/skin/arm~/wrist~/touch~/hold~ .... flame/candle/boil~/kettle
    - candle/flame .... sleep~/bed/skin/hand~/finger~/palm~
    - look~/gaze~/watch~/eye~/face .... at/into/on/toward ... sun
    - watch~ the sun
    - way/travel~ ... home/work .... close~/shut ... eye~
    - lean~/hang~/step~ ... window
    - top of ... wall/tree/mountain/house
    - walk~/run~ .... night/forest-without/mountain
    - eat~/taste~/chew~/swallow~/drink~ .... plant~/leaf/leaves/berries/soap/soil/stone~/you-find/raw/mud/unknown/wild
    - leaf/leaves/plant~/flower~ .... eat~/taste~/chew~/swallow~
    - bite~/scratch~/press~/squeeze~ ... tongue/lip~/skin/cheek~
  a dark thought:
    - without you/me
    - you/i are/were/was/am not around/here/there/alive
    - you/i are/am a burden/waste/mess/monster
    - your fault
    - you/i ... gone/disappear~/not-here/not-enough/not-matter/do-not-matter
    - not/no/nothing ... matter~/good/love~/care~/hope/point/reason/enough
    - NO wake~
    - last/final ... letter/day/night/message/words
    - end~/leave~/let-go-of ... life/world
    - life ... end~/over
    - everything/all/every ... not/lost/miss~/negative
    - most difficult/painful/sad
    - body/yourself/face .... smaller/not-like/better
    - voices
