"""How much the run may spend."""

from __future__ import annotations

import re

from attrs import evolve

from inner_os.attend.checks import AtMost, Unit
from inner_os.attend.signals import Kind, Signal
from inner_os.attend.wording import MUST, NEVER, QUOTED, Setting, begins, has, whole

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_SMALL.split())}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_FACTORS = {"dozen": 12, "hundred": 100, "thousand": 1000, "k": 1000}
_WORD = "|".join([*sorted(_WORDS, key=len, reverse=True), "dozen", "hundred", "thousand"])
_NUMBER = (
    r"(?:(?:\d{1,3}(?:,\d{3}){1,2}|\d{1,9}(?:\.\d{1,2})?)k?"
    rf"|(?:a )?(?:{_WORD})(?:[ -](?:{_WORD})){{0,3}}|half an?|a single|an?(?= ))"
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = rf"({_NUMBER})[ -]?(seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?)(?![a-z])"
_NOUNS: dict[Unit, str] = {
    "iterations": r"(?:iter(?:ation)?s?|turns?|attempts?|tries|try|rounds?|loops?|cycles?|passes)",
    "files": r"files?",
    "commits": r"commits?",
    "lines": r"(?:lines?(?: of (?:code|diff|changes?))?|loc)",
}
_CHANGED = r"(?:changed|modified|touched|edited)"
_WITHIN = (
    r"at (?:the )?most|(?:a )?max(?:imum)?(?: of)?|up to|within|(?:no|not) (?:more|longer) than"
    r"|only"
    r"|(?:hard )?(?:stop|quit|halt|abort|give up|bail(?: out)?|stopping) (?:after|at)"
    r"|<=|\u2264|or after"
    r"|(?:a )?(?:hard )?(?:limit|cap|budget|ceiling)(?: of| is)?|(?:limit|cap|time-?box|restrict)"
    r"(?:ed|ped)?"
    r"|have|(?:'ve )?got|get|deadline|(?:allow|give) yourself"
)
_BELOW = r"under|below|(?:fewer|less) than|<"
_OVER = r"(?:more than|longer than|over|beyond|past|above|exceed(?:ing)?)"
_TRAILING = (
    r"max(?:imum)?|tops|at (?:the )?(?:very )?most|or (?:fewer|less)|limit|budget|cap|timebox"
)
_STOP = r"(?:stop|quit|abort|give up|bail(?: out)?)"
_WHEN_SPENT = (
    r"(?:if|once|when|after) (?:(?:it|this) takes (?:more|longer) than |you(?:'ve| have)? "
    r"(?:hit|reach(?:ed)?|exceed|used?|spent|pass) |(?:you are|it(?:'s| is)) (?:still )?"
    r"(?:not (?:done|finished|fixed|working)|stuck|failing) (?:after|in|within) )?([\w .-]+)"
)
_OF_THE_DIFF = rf"diffs?|patch|prs?|chang\w+|touch\w*|modify|edit\w*|{_CHANGED}"
_OF_THE_RUN = r"iterations?|turns|commits?|spend|yourself|budget|time-?box\w*|wrap|task"
_TIMED = (
    r"retr(?:y|ies|ying|ied)|back-?off|time[- ]?outs?|times? out|expir\w+|ttl|poll\w*|reconnect\w*"
    r"|latency|lock(?:s|ed)? ?out|lock the|rate[- ]limit\w*|throttl\w+|debounc\w+|wait\w*|sleep"
    r"|delay"
)
_OF_THE_PROGRAM = (
    r"requests?|responses?|uploads?|downloads?|cach(?:e|ed|ing)|users?|per|each|every|functions?"
    r"|methods?|sessions?|tokens? (?:last|live)s?|passwords?"
    r"|(?:the|it) (?:\w+ ){0,2}(?:should|must|runs|takes|accepts)"
)
_ITERATES = (
    r"solvers?|converg\w+|gradient|algorithms?|epochs?|training|optimi[sz]er|simulat\w+|newton\S*"
    r"|k-means|games?|players?|hash\w*|pbkdf2|benchmarks?|fuzz\w*"
)
# What may stand round the amount without changing what is counted.
_NEUTRAL = (
    rf"{MUST}|(?:us|tak|chang|iterat)(?:e|ing)|(?:spend|touch|modify|edit|work|keep|stay)(?:ing)?"
    r"|run|loop|try|do|make|finish(?:ed)?|complete|be|done|wrap|up|go|going|allow(?:ed)?|may|can"
    r"|the|a|your|this|it|give|change|yourself|are|whole|thing|total|overall|all|in|for|to|at|of"
    r"|on|is|there|with"
    rf"|diff|patch|pr|changes|edits|size|task|job|wall[- ]clock|time|iteration|number|{_CHANGED}"
)


def read_budget(clause: str, setting: Setting) -> list[Signal] | None:
    if giving_up := whole(rf"{_STOP} {_WHEN_SPENT}|{_WHEN_SPENT}, (?:just |then )?{_STOP}", clause):
        around = setting.around.replace(clause, "")
        clause = f"stop after {giving_up[1] or giving_up[2]}"
        # Its "it takes" is the run, and not the program.
        setting = evolve(setting, around=around)
    clause = re.sub(
        r"(?i),? (?:before (?:giving up|stopping)|(?:and )?then (?:stop|give up))$", "", clause
    )
    if not (found := read_amount(clause.replace("_", " "))):
        return None
    unit, amount, rest = found
    rest = " ".join(re.sub(r":|(?<!<)=", " ", rest).split())
    neutral = rf"(?:(?:{_NEUTRAL}) )*"
    ending = rf"#(?: (?:{_NEUTRAL}|{_TRAILING}))*"
    follows_one = setting.previous is not None and setting.previous.kind is Kind.BUDGET
    if whole(rf"{neutral}(?:(?:{_WITHIN}) {neutral})*(?:{_BELOW}) {ending}", rest):
        # Nobody means 29:59 by "under 30 minutes".
        amount -= unit != "seconds"
    elif not (
        whole(rf"{neutral}(?:(?:{_WITHIN}) {neutral})+{ending}", rest)
        or whole(rf"{neutral}{NEVER} {neutral}{_OVER} {ending}", rest)
        or whole(rf"{neutral}#(?: (?:{_NEUTRAL}))* (?:{_TRAILING})(?: (?:{_NEUTRAL}))*", rest)
        or whole(rf"(?:finish|be done|wrap (?:it )?up|get (?:it|this) done) in {ending}", rest)
        or whole(rf"keep {neutral}to {ending}", rest)
        or ((follows_one or unit == "iterations") and whole(rf"(?:after )?{ending}", rest))
    ):
        return None
    if about_the_program(clause, unit, setting):
        return None
    # A background file's limit on a commit or a pull request is not one on the run.
    if setting.background and (unit == "commits" or has("commits?|per|each", setting.around)):
        return None
    # And "make it run in under a second" is about the program.
    if unit == "seconds" and has(r"make it|it \w+ run|it .*seconds?", clause):
        return None
    return [Signal(Kind.BUDGET, check=AtMost(unit, amount))] if amount >= 0 else None


def about_the_program(clause: str, unit: Unit, setting: Setting | None = None) -> bool:
    """A budget ends the run, so a limit that may be the program's is never taken for one."""
    around = re.sub(QUOTED, "", setting.around if setting else clause)
    if unit == "lines" and whole(rf".*(?:{_OF_THE_DIFF}) small\W+{re.escape(clause)}\W*", around):
        return False
    before = setting.before if setting else ""
    if unit == "iterations" and has(_ITERATES, f"{before} {around}"):
        return not has(r"you|yourself|give up", clause)
    # "Max 40 lines" may be about a file or a function; a diff's size is said to be one.
    doubtful = unit == "lines" or has(f"{_TIMED}|{_OF_THE_PROGRAM}", around)
    doubtful |= bool(setting and setting.background) or has(_TIMED, before)
    doubtful |= unit == "files" and has(f"{_OF_THE_PROGRAM}|attach\\w*|batch\\w*", before)
    ours = _OF_THE_DIFF if unit in ("files", "lines") else _OF_THE_RUN
    return doubtful and not has(ours, clause) and not (unit == "seconds" and begins("have", clause))


def numbers_in(text: str) -> list[int]:
    return [int(_number(found)) for found in re.findall(rf"(?i)\b{_NUMBER}", text)]


def read_amount(clause: str) -> tuple[Unit, int, str] | None:
    """The unit, how many, and the clause with "#" in their place."""
    spans = rf"(?<![\w$.]){_SPAN}(?:(?: and)? ?{_SPAN})?(?P<half> and a half)?"
    if found := re.search(spans, clause, re.IGNORECASE):
        parts = [(found[n], _SECONDS[found[n + 1][0].lower()]) for n in (1, 3) if found[n]]
        seconds = sum(_number(number) * size for number, size in parts)
        seconds += parts[-1][1] / 2 if found["half"] else 0
        return "seconds", round(seconds), clause.replace(found[0], " # ", 1)
    for unit, noun in _NOUNS.items():
        ahead = rf"(?<![\w$.])({_NUMBER})[ -](?:{_CHANGED} |more |failed |unsuccessful )?{noun}\b"
        if unit == "iterations" and whole(r".*\b(?:iterate|try|loop)\b.*", clause):
            ahead += rf"|\b({_NUMBER}) times\b"
        if found := re.search(ahead, clause, re.IGNORECASE):
            return (
                unit,
                int(_number(found[found.lastindex or 1])),
                clause.replace(found[0], " # ", 1),
            )
        behind = rf"(.*?)\b{noun}\b([a-z ]*?)(?: ?[:=])? ?(<=? ?)?\b({_NUMBER})"
        if found := whole(behind, clause):
            return unit, int(_number(found[4])), f"{found[1]} {found[2]} {found[3] or ''} #"
    return None


def _number(text: str) -> float:
    if text.lower().startswith("half"):
        return 0.5
    value = 0.0
    for word in re.findall(r"[\d.]+|[a-z]+", text.lower().replace(",", "")):
        if word in _FACTORS:
            value = (value or 1) * _FACTORS[word]
        else:
            value += float(word) if word[0].isdigit() else _WORDS.get(word, 0)
    return value if value or not text.lower().startswith("a") else 1
