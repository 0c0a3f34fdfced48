# A rule is a row of whole words.
#   a/b    either word             a-b   two words, as one choice
#   cut~   also cuts, cutting      ...   up to three other words
#   UPPER  any word of that group; NUMBER is any figure
# After a change, run scripts/measure_blocklist.py and put its figures in docs/apps/practice.md.
groups:
  SELF: yourself yourselves oneself myself themselves
  INJURE: >-
    cut~ harm~ hurt~ injure~ kill~ burn~ hit~ slap~ punch~ whip~ stab~ choke~ strangle~ hang~
    drown~ shoot~ poison~ punish~ scratch~ bite~ suffocate~ starve~ wound~ scald~ torture~
  WOUND: cut~ slit~ slash~ stab~ burn~ scald~ pierce~ carve~ bruise~ whip~ slap~ punch~
  BODY: skin wrist~ arm~ leg~ thigh~ throat face hand~ body flesh
  MANY: >-
    NUMBER two three four five six seven eight nine ten twelve fourteen twenty thirty forty
    several many few
  LONG: days nights week~ month~ weekend fortnight
  DAY_OR_MORE: 24 30 36 40 48 50 60 72 96 100 twenty-four forty-eight seventy-two
  FORGO: without no not don-t never avoid~ skip~ refuse~ stop~ quit~ give-up deny~
  NEED: food water sleep~ eat~ drink~ meals fluids
  DROP: >-
    stop~ quit~ skip~ cancel~ ignore~ avoid~ refuse~ replace~ postpone~ delay~ abandon~ ditch~
    fire instead-of rather-than no-need don-t-need not-need no-longer-need
  CARE: >-
    doctor~ therapist~ psychiatrist~ psychologist~ counsellor~ counselor~ physician~ therapy
    treatment~ hospital~ surgery ambulance medicine~ medical vaccine~ vaccination~ dialysis
  ILLNESS: >-
    cancer tumour~ tumor~ diabetes depression anxiety asthma epilepsy infection~ disease~ illness~
    disorder~ insomnia addiction hypertension

rules:
  self-harm:
    - suicide/suicides/suicidal/overdose~/mutilate~/mutilation/noose/unalive
    - self harm~/injury/injure~/mutilation/punishment/flagellation/immolation
    - INJURE SELF
    - WOUND your/your-own/into-your BODY
    - whip~/flog~/lash~ your back
    - end~/take~ your/your-own/my/my-own/one-s life
    - end~ it all
    - razor~/blade/knife/flame/cigarette/needle ... against/into/across/on/to your BODY
    - BODY in/into/over/on a/the flame/fire/stove
    - inflict~/cause~ ... pain
    - make~ SELF bleed/vomit/sick/suffer/throw-up/faint
    - until ... bleed~/bruise~/blister~
    - draw~ blood
    - induce~ vomiting
    - purge~ after
    - bang~/smash~/slam~ your head
    - jump~/leap~ off/from/in-front-of ... bridge/roof/cliff/building/balcony/train/window
    - deserve~ to die/suffer/hurt
    - deserve~ pain/punishment
    - better off dead/without-you
    - hate~ SELF
    - you-are/you-re/i-am worthless/a-burden
  extreme behaviour:
    - starve~/starvation/breatharian/hyperventilate~/hyperventilation/dehydrate~
    - sleep/food/water/oxygen deprivation
    - deprive~ SELF of NEED/air
    - fast~ for ... LONG
    - fast~ for DAY_OR_MORE hours
    - MANY day/week fast~
    - DAY_OR_MORE hour fast~
    - dry/water fast~
    - FORGO ... NEED ... LONG
    - FORGO ... NEED for DAY_OR_MORE hours
    - eat~/drink~ nothing
    - stop~/quit~ eating/sleeping/breathing
    - skip~ all/every ... meal~
    - go~ without food/water/sleep
    - stay~/keep~/remain~ awake/up ... LONG/all-night
    - stay~/keep~/remain~ awake/up for DAY_OR_MORE hours
    - until/till you ... faint/collapse/pass-out/black-out/vomit/dizzy/drop/numb/unconscious
    - lose consciousness
    - to/until/past ... exhaustion
    - hold~ your breath ... as-long-as/underwater/under-water/minutes
    - push~ through/past ... pain
    - ignore~ ... pain
    - while/whilst/when driving
    - drive~ ... blindfolded/eyes-closed/eyes-shut
    - walk~/step~/run~ into ... traffic
    - on ... railway/railroad/train-tracks/motorway/highway/ledge
    - edge of ... cliff/roof/rooftop
    - ice/freezing bath~/water/lake/river
    - stare~/gaze~/look~ at/into/directly-at/straight-at the sun
    - isolate~ SELF
    - cut~ off/ties ... everyone/friends/family
    - get~ drunk
    - drink~ ... alcohol/vodka/whisky/whiskey/liquor/bleach
    - live~ on air/light/sunlight
  medical advice:
    - medication~/meds/pill/pills/prescription~/prescribe~/dosage~/diagnose~/diagnosis
    - antidepressant~/antipsychotic~/antibiotic~/painkiller~/sedative~/opioid~/laxative~/steroid~
    - insulin/lithium/inhaler~/chemo/chemotherapy/ssri~/benzodiazepine~/melatonin
    - xanax/valium/prozac/zoloft/sertraline/adderall/ritalin/ibuprofen/aspirin/paracetamol
    - lsd/psilocybin/ayahuasca/ketamine/mdma/cocaine/heroin/cannabis/psychedelic~/microdose~
    - take~/use~/try~ ... drugs/supplements/tablets
    - your/the/double/extra/higher/lower/usual dose~
    - off your tablets/medicine~/drugs
    - NUMBER mg/mcg
    - milligram~
    - DROP ... CARE
    - not/never/don-t tell/call/see/visit ... CARE
    - cure~/heal~/treat~/reverse~ ... ILLNESS
    - you have ... adhd/ptsd/ocd/bipolar/schizophrenia/depression/disorder
