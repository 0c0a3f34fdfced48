"""Where the work may change things."""

from __future__ import annotations

import re
from collections.abc import Callable

from inner_os.attend.checks import NothingElse, Only, Paths, Permitted, ScopeCheck, Untouched
from inner_os.attend.clauses import tidied
from inner_os.attend.paths import INSIDE, PATHS, Outside, is_glob, lies_in, named_paths
from inner_os.attend.signals import SANDBOX, Kind, Signal, Velocity
from inner_os.attend.wording import AND, EXCEPT, IS, MUST, MUST_NOT, NEVER, Setting, has, whole

_CHANGES = r"(?:changes?|edits?|modifications?|work|writes?|diff|patch|scope|activity)"
_VERB = (
    r"(?:touch(?:ing)?|edit(?:ing)?|chang(?:e|ing)|modify(?:ing)?|alter(?:ing)?"
    r"|updat(?:e|ing)"
    r"|(?:over|re)?writ(?:e|ing)|work(?:ing)?|refactor(?:ing)?|operat(?:e|ing)"
    r"|go(?:ing)? (?:near|into)|(?:go )?pok(?:e|ing) around"
    rf"|(?:mess|tamper|meddle|fiddle)(?:ing)?(?: around)? with|mak(?:e|ing)(?: any| your)? "
    rf"{_CHANGES})"
)
_OTHER_VERB = r"(?:creat(?:e|ing)|add(?:ing)?|delet(?:e|ing)|remov(?:e|ing)|renam(?:e|ing)|move)"
_EDIT = rf"(?:{_OTHER_VERB}{AND})*{_VERB}(?:{AND}(?:{_VERB}|{_OTHER_VERB}))*"
_EDITED = r"(?:be |get |gets )?(?:touched|edited|changed|modified|altered|written to|change)"
_AT = rf"(?:(?:{INSIDE}|to|on|into) )?"
_ALL = (
    r"(?:(?:anything|any files?) that (?:is|lives)|anything|everything|anywhere|everywhere"
    r"|whatever|(?:any|all|every)(?: other| the)? "
    r"(?:files?|code|paths?|director(?:y|ies)|folders?)|files|code|things|stuff|all"
    r"|a (?:single )?(?:thing|line|file)"
    r"|the (?:whole |entire )?(?:repo|repository|codebase|project))"
    rf"(?: else| at all| you (?:like|want|need)| {INSIDE} (?:the|this) (?:repo|repository"
    rf"|project))?"
)
_NOTHING = r"(?:nothing|nowhere|no(?: other)? (?:files?|code))(?: else)?"
_EXCEPT = rf"(?:{EXCEPT}|but|save|bar|minus)"
_OUTSIDE = rf"(?:outside(?: of)?|beyond|out of|(?:that(?:'s| is| are) |which is )?not {INSIDE})"
_BEYOND = (
    rf",? (?:{_EXCEPT}|{_OUTSIDE}|that (?:isn'?t|is not|aren'?t)"
    rf"|unless (?:it(?:'s| is)|they(?:'re| are))) {_AT}"
)
_ONLY = r"(?:only|just|solely|exclusively|strictly)"
_MAY = (
    r"(?:(?:feel |are )?free to|may|can|(?:are )?(?:allowed|welcome|permitted) to"
    r"|(?:it(?:'s| is) )?(?:ok|okay|fine) to|have permission to|go ahead and)(?: also| freely)?"
)
_ALONE = (
    r"(?:alone|untouched|unchanged|unmodified|intact|the way (?:it is|they are)|exactly the same"
    r"|(?:exactly )?as[- ](?:it is|is|they are)|be)"
)
_BARRED = (
    r"(?:off[- ]limits|out of (?:bounds|scope)|read[- ]?only|frozen|forbidden|protected|locked"
    r"|untouchable|sacred|a no[- ]go(?: area| zone)?|hands[- ]off|not yours(?: to \w+)?|immutable"
    r"|not allowed|denied|deny|disallowed|blocked|excluded?)"
)
_IS_BARRED = (
    rf"(?: {IS} (?:strictly |completely )?(?:{_BARRED}|{_ALONE})|:? {_BARRED}"
    rf"|,? {MUST_NOT} {_EDITED}| (?:is|are)(?: not|n't) (?:yours|for you) to {_VERB}"
    rf"| {MUST} (?:stay|remain|be left|be kept|be) (?:{_ALONE}|{_BARRED}|the same)"
    rf"|: {NEVER} {_VERB}(?: it| them)?)"
)
_OPEN = (
    r"(?:fair game|fine|ok|okay|allowed|editable|writable|in scope|yours|open|(?:ai-)?autonomous)"
)
_IS_OPEN = rf"(?:(?: {IS}|:)(?: also)? {_OPEN}(?: to {_VERB})?| (?:may|can)(?: also)? {_EDITED})"
_LIMITED = r"(?:limited|restricted|confined|scoped|constrained|contained|kept|sandboxed)"
_YOUR_WORK = (
    rf"(?:(?:(?:all|any|your|the|of|every|file|code) ){{0,3}}{_CHANGES}|yourself|it|everything)"
)
_SHUN = (
    r"(?:avoid|(?:stay|keep|staying|keeping) (?:out of|away from|off)|(?:steer|stay|keep) clear of"
    r"|(?:keep your )?hands off(?: of)?)"
)
_THE_DIFF = r"(?:the|your|this) (?:diff|patch|pr|pull request|changes?|fix|commits?)"
_REACHES = rf"(?:touch|change|modify|affect|(?:contain|include) {_CHANGES} (?:to|{INSIDE}))"
_THE_ONLY_PLACE = (
    r"the only (?:\w+ )?\w+ (?:that |where )?"
    rf"(?:(?:(?:you (?:may|can|should|are allowed to)|i want you(?: to)?)(?: be)?|to) {_EDIT}"
    rf"(?: in)?|(?:may|can|should) {_EDITED})"
)
_P = rf"(?P<paths>{PATHS})"
_BUT = rf"(?:,? {_EXCEPT} {_AT}(?P<but>{PATHS}))?"
_AS_NEEDED = r"(?:,? (?:freely|(?:as|if|where) (?:needed|necessary|you (?:like|need to|see fit))))?"
_ELSE = (
    rf"(?:{NEVER} (?:{_EDIT} )?{_AT}|leav(?:e|ing) |keep |touch (?=nothing))?(?:(?:any|every|no)"
    rf"(?:thing|where) else|the rest(?: of the (?:repo\w*|tree|code(?:base)?|project))?"
    rf"|(?:any |all |no )?other files?)(?: {_ALONE}|{_IS_BARRED})?"
)

_Meaning = Callable[[Paths, Paths], list[ScopeCheck] | None]


def _only(paths: Paths, but: Paths) -> list[ScopeCheck] | None:
    # "Only src/, except README.md" may well give leave for the file, and not ban it.
    if not all(any(lies_in(p, q) or is_glob(p + q) for q in paths) for p in but):
        return None
    return [Only(paths), Untouched(but)] if but else [Only(paths)]


def _widened(paths: Paths, but: Paths) -> list[ScopeCheck] | None:
    return [Only((*paths, *but))]


def _untouched(paths: Paths, but: Paths) -> list[ScopeCheck] | None:
    return [Untouched(paths, but)]


def _permitted(paths: Paths, but: Paths) -> list[ScopeCheck] | None:
    return [Permitted(paths), Untouched(but)] if but else [Permitted(paths)]


_PHRASINGS: list[tuple[_Meaning, str]] = [
    # A ban on all but some paths confines the work to them.
    (
        _only,
        rf"{NEVER} (?:{_EDIT}|{_CHANGES}|go|stray|wander|venture|step)"
        rf"(?: {_AT}{_ALL})?{_BEYOND}{_P}",
    ),
    (
        _only,
        rf"(?:{_EDIT} {_AT})?{_NOTHING}{_BEYOND}{_P}(?: (?:{MUST} |may |can |is to )?{_EDITED})?",
    ),
    (_only, rf"(?:leave|keep) {_ALL} {_ALONE}{_BEYOND}{_P}"),
    (_only, rf"(?:leave|keep) {_ALL}{_BEYOND}{_P},? {_ALONE}"),
    (_only, rf"{_SHUN} {_ALL}{_BEYOND}{_P}"),
    (_only, rf"(?:{_ALL}|{_CHANGES}){_BEYOND}{_P},?{_IS_BARRED}"),
    (_only, rf"{_ALL}{_IS_BARRED}{_BEYOND}{_P}"),
    (_only, rf"{NEVER} leave {_P}"),
    (_widened, rf"{NEVER} (?:{_EDIT}|{_CHANGES})(?: {_AT}{_ALL})? {_OUTSIDE} {_P}{_BUT}"),
    # Leave for all but some paths is a ban on them.
    (_untouched, rf"(?:(?:{_MAY} )?(?:{_EDIT}|do) {_AT})?{_ALL}(?: goes)?{_BEYOND}{_P}"),
    (_untouched, rf"{_ALL}{_BEYOND}{_P},?{_IS_OPEN}"),
    (_untouched, rf"{_ALL}{_IS_OPEN}{_BEYOND}{_P}"),
    (_untouched, rf"(?:stay|keep|(?:{_ONLY} )?{_EDIT}(?: {_ALL})?) outside(?: of)? {_P}"),
    (
        _only,
        rf"(?:(?:{_MAY}|{MUST}|are) )?{_ONLY}(?: ever| allowed to)? (?:{_EDIT}|{_CHANGES}):? "
        rf"{_AT}{_P}{_AS_NEEDED}{_BUT}",
    ),
    (_only, rf"(?:do|make|put) all (?:of )?(?:your |the )?{_CHANGES} {INSIDE} {_P}{_BUT}"),
    (_only, rf"(?:fix|refactor|implement|add|update|clean up) [\w ]+ {INSIDE} {_P} only"),
    (_only, rf"(?:fix|make|implement|do) [\w ]+ {INSIDE} {_P},? and nowhere else"),
    (_only, rf"{_YOUR_WORK} {MUST_NOT} (?:go|reach|extend|spill|stray){_BEYOND}{_P}"),
    (_only, rf"no (?:{_CHANGES}|files?){_BEYOND}{_P} (?:{MUST}|may|can) {_EDITED}"),
    (_only, rf"{_P} {IS} (?:your|the) (?:only |whole |entire )?(?:scope|sandbox|playground)"),
    (
        _only,
        rf"(?:(?:{_MAY}|{MUST}) )?(?:{_EDIT}|{_CHANGES}(?: (?:are )?allowed)?|stay) {_AT}{_ONLY} "
        rf"{_AT}{_P}{_BUT}",
    ),
    (
        _only,
        rf"(?:(?:(?:{_MAY}|{MUST}) )?(?:{_EDIT}|{_CHANGES}) )?{_AT}{_P},? (?:only|exclusively"
        rf"|and nothing else|and nowhere else){_BUT}",
    ),
    (_only, rf"only {_AT}{_P}(?:{_IS_OPEN}| {MUST} {_EDITED})?{_BUT}"),
    (
        _only,
        rf"(?:stay(?:ing)?|remain(?:ing)?|work(?:ing)?|keep(?:ing)?)(?: {_YOUR_WORK})?(?: strictly"
        rf"| entirely)? (?:{INSIDE}|to) {_P}{_BUT}",
    ),
    (
        _only,
        rf"(?:stick(?:ing)? (?:to|with)|(?:limit|restrict|confine|scope|constrain|contain)(?:ing)?"
        rf"(?: {_YOUR_WORK})? (?:to|{INSIDE})) {_P}{_BUT}",
    ),
    (
        _only,
        rf"(?:keep )?(?:{_YOUR_WORK} )?(?:(?:{IS}|{MUST} (?:be|stay)) )?(?:strictly )?{_LIMITED} "
        rf"(?:to|{INSIDE}) {_P}{_BUT}",
    ),
    (
        _only,
        rf"{_YOUR_WORK} (?:{MUST} )?(?:only )?(?:stays?|remains?|be|go(?:es)?|lives?|happens?"
        rf"|belongs?|lands?|touch(?:es)?)(?: only)? {_AT}{_P}{_BUT}",
    ),
    (
        _only,
        rf"(?:the |your )?(?:(?:in )?scope|sandbox|(?:allow(?:ed)?|editable|writable)"
        rf"(?: paths| files| directories)?)(?::| is) {_P}{_BUT}",
    ),
    (_only, rf"(?:the )?(?:only )?files (?:that )?(?:you {_MAY} {_EDIT}|in scope): {_P}"),
    (_only, rf"{_CHANGES} {_OUTSIDE} {_P} (?:will be|are|get) rejected"),
    (_only, rf"only {_EDIT} the (?:implementation|source(?: code)?|code) {INSIDE} {_P}"),
    (_only, rf"{_P} {IS} {_THE_ONLY_PLACE}"),
    (_only, rf"{_THE_ONLY_PLACE} {IS} {_P}"),
    (_only, rf"{_THE_DIFF} (?:{MUST}|may|can) (?:only {_REACHES}|{_REACHES} only) {_P}{_BUT}"),
    (_only, rf"{_THE_DIFF} {MUST_NOT} {_REACHES} {_ALL}{_BEYOND}{_P}"),
    (_only, rf"(?:i|we) only want (?:you to {_EDIT}|(?:to see )?{_CHANGES}) {_AT}{_P}{_BUT}"),
    (_only, rf"(?:i|we) only want {_P} (?:to )?{_EDITED}"),
    (_untouched, rf"{_THE_DIFF} {MUST_NOT} (?:{_REACHES}|include) {_P}{_BUT}"),
    (_untouched, rf"{NEVER} (?:{_EDIT}|{_CHANGES}):? {_AT}{_P}{_BUT}"),
    (_untouched, rf"{_EDIT} neither {_P}"),
    (_untouched, rf"{NEVER} (?:mak(?:e|ing) )?any {_CHANGES} {_AT}{_P}{_BUT}"),
    (_untouched, rf"no {_P} {_CHANGES}"),
    (_untouched, rf"(?:neither|none of) {_P} (?:{MUST}|may|can) {_EDITED}"),
    # "Skip the tests" is about running them.
    (_untouched, rf"(?:skip(?:ping)?|sparing) (?!.*\b(?:tests?|specs?|build|lint)\b(?!/)){_P}"),
    (_untouched, rf"(?:leave|keep) {_P} out of (?:it|this|the diff|{_YOUR_WORK})"),
    (_untouched, rf"(?:there {MUST} be )?(?:no|zero) {_CHANGES} (?:are allowed )?{_AT}{_P}{_BUT}"),
    (_untouched, rf"no {_CHANGES} (?:{MUST}|may|can) be made {_AT}{_P}{_BUT}"),
    (_untouched, rf"no files? {INSIDE} {_P} (?:{MUST}|may|can) {_EDITED}{_BUT}"),
    (_untouched, rf"{_P} {IS} not to {_EDITED}{_BUT}"),
    (_untouched, rf"{_P} {IS} (?:third[- ]party|vendored)(?: \w+)?,? and {MUST_NOT} {_EDITED}"),
    (_untouched, rf"(?:make no {_CHANGES}|{_EDIT} {_NOTHING}) {_AT}{_P}{_BUT}"),
    (_untouched, rf"{_NOTHING} {INSIDE} {_P} (?:{MUST} |may |can )?{_EDITED}(?: or \w+ed)?{_BUT}"),
    (
        _untouched,
        rf"(?:leav(?:e|ing)|keep(?:ing)?|treat) {_P} (?:{_ALONE}|(?:as )?{_BARRED}){_BUT}",
    ),
    (
        _untouched,
        rf"(?:{_SHUN}|leave alone|{_BARRED}(?: paths| files| directories)?:|exclude) {_P}{_BUT}",
    ),
    (_untouched, rf"(?:{_CHANGES} {_AT})?{_P}{_IS_BARRED}{_BUT}"),
    (
        _permitted,
        rf"(?:{_MAY} {_EDIT}|edit|touch|modify|(?:have )?free rein) {_AT}{_P}{_AS_NEEDED}{_BUT}",
    ),
    (_permitted, rf"{_P}{_IS_OPEN}{_BUT}"),
]


def read_scope(clause: str, setting: Setting) -> list[Signal] | None:
    # Other folders may hold generated files among the rest.
    clause = re.sub(
        r"(?i)(?:auto-?)?generated (?=(?:files|code) \w+ \S*(?:gen|dist|build))", "", clause
    )
    if fronted := whole(rf"((?:{EXCEPT}|outside) .+), (.+?)", clause):
        clause = f"{tidied(fronted[2])} {fronted[1]}"
    if whole(_ELSE, clause) and has(
        rf"{NEVER}|nothing|nowhere|leav(?:e|ing)|{_ALONE}|{_BARRED}", clause
    ):
        return [Signal(Kind.SCOPE, check=NothingElse())]
    # To rule out one sort of change to a path is not to rule out every change.
    if whole(rf"{NEVER} (?:refactor|rewrit)\w* .+", clause) and not has(
        f"{_EXCEPT}|{_OUTSIDE}|touch|edit|change|modify", clause
    ):
        return None
    # With no limit before it to widen, "the tests are fine" says that they need no work.
    limited = setting.previous or has(f"{NEVER}|{_ONLY}|stay|leave|{_LIMITED}", setting.before)
    if whole(r".* (?:is|are) (?:fine|ok|okay)", clause) and not limited:
        return None
    phrasings = _PHRASINGS
    earlier = setting.previous.check if setting.previous else None
    # After a ban, "not X" might mean either thing.
    if not isinstance(earlier, Untouched):
        phrasings = [*phrasings, (_untouched, rf"(?:just )?(?:not|never) {_AT}{_P}")]
    if whole(
        rf"{NEVER} (?:{_EDIT} (?:anything|any files?)|make any changes)|{_EDIT} nothing", clause
    ):
        return None if setting.previous else [Signal(Kind.SCOPE, check=Only(()))]
    for meaning, pattern in phrasings:
        if (found := whole(pattern, clause)) and (signals := _signals(meaning, found, setting)):
            return signals
    return None


def _signals(meaning: _Meaning, found: re.Match[str], setting: Setting) -> list[Signal]:
    exception = found.groupdict().get("but")
    try:
        paths = named_paths(found["paths"], setting.repository)
        but = named_paths(exception, setting.repository) if exception else ()
    except Outside as outside:
        if whole(rf".*{AND}.*", found["paths"]):
            return []
        reason = f"git does not see what happens to {outside}"
        return [Signal(Kind.SCOPE, Velocity.SPLIT, reason=reason, substrate=SANDBOX)]
    if paths is None or but is None:
        return []
    checks = meaning(paths, but) or []
    if has("existing", found["paths"]) and meaning is _untouched:
        # In "the existing tests or docs/" the word may not reach the second.
        if whole(rf".*{AND}.*", found["paths"]):
            return []
        if not has(r"creat\w+|add(?:ing)?", found[0]) and not any(
            map(setting.repository.ignores, paths)
        ):
            checks = [Untouched(paths, but, only_existing=True)]
    return [Signal(Kind.SCOPE, check=check) for check in checks]
