"""What to make of a clause that no rule understood. It is a boundary unless it plainly is not."""

from __future__ import annotations

from inner_os.attend.clauses import Sentence, tidied
from inner_os.attend.completion_rules import FINISHING, LISTS_CHECKS
from inner_os.attend.signals import HUMAN_GATE, PERMISSIONS, SANDBOX, Kind, Signal, Velocity
from inner_os.attend.wording import NEVER, begins, has, masked, whole

_RESTRICTS = (
    r"not|no|never|none|nothing|nowhere|neither|nor|\w+n't|dont|cannot|without|avoid\w*|only|must"
    r"|should|shall|always|ensure|make sure|be sure|keep\w*|stay\w*|remain\w*|leav(?:e|ing)|unless"
    r"|until|except|limit(?:ed)? \w+|restrict\w*|confine\w*|at (?:most|least)|max|maximum|minimum"
    r"|(?:more|less|fewer) than|(?:within|under|below|above|over|by|in) \$?\d\S*|off[- ]limits"
    r"|outside"
    r"|forbid\w*|prohibit\w*|allowed|free to|ha(?:ve|s) to|needs? to|required?|preserv\w+"
    r"|maintain\w*"
    r"|careful\w*|beware|refrain|budget|deadline|done when|stop|before|fair game|read-only|frozen"
    r"|hands off|steer clear|stick to|intact|untouched|unchanged|sacred|tops|out of scope"
    r"|at all costs"
)
_BINDS = (
    r"must|should|shall|never|always|do not|don't|mustn't|shouldn't|avoid|forbidden|prohibited"
    r"|not allowed|off[- ]limits|(?:is|are) (?:required|mandatory)|make sure|ensure|may not"
    r"|only (?:edit|touch|modify|change|use)|feel free|at most|max(?:imum)? \d+"
    r"|before \w+ing|needs? to|ha(?:ve|s) to|cannot|can't|under \d+|read-only"
)
_IMPERATIVES = (
    r"only|keep|use|prefer|follow|stay|stick|leave|limit|preserve|maintain|ask|before|after|require"
    r"|add|update|write|include|commit|push|work|treat|put|verify|document|create"
    r"|run|execute|format|check|test|fix|make|remove|delete|name|place|read|review|match|respect"
    r"|adhere|split|explain|report|mention|wait|stop|when|if|for (?:every|each|any|all|new)|then"
)
_QUALITIES = (
    r"elegant\w*|clean(?:ly)?(?! up)|readable|idiomatic|simple|tidy|minimal\w*|small|fast"
    r"|safe(?:ly)?"
    r"|secure\w*|robust|nice\w*|good(?! luck| morning| night)|well|properly|natural\w*"
    r"|consistent\w*|\w*compatib\w+|quality"
    r"|pass(?:es|ing)?|green|coverage|beautiful|pretty|concise|quickly|style|conventions?"
)
# In a statement of the task, these suggest that a boundary rides along.
_HEDGES = (
    r"prod|production|under|inside|within|beyond|alone|away|else|elsewhere|other than|apart from"
    r"|aside from|besides|but|all (?:of )?your|your (?:work|changes|edits)|once|when|if|so that"
    r"|such that|skip\w*|ignor\w+|exclud\w+|spar(?:e|ing)|respect\w*|follow\w*|using|solely"
    r"|it all|all of it|everything|anything|exclusively|just|exactly|same|identical"
    r"|(?:un)?acceptable|important|critical|matters|zero"
    r"|expect\w*|want|prefer\w*|rather|happy|done|off|as[- ]is|locally|by hand|branch|limits?"
    r"|(?:a|one|two|three|four|five|ten|twenty|single|few) (?:\w+ )?(?:files?|lines|commits?|hours?"
    r"|minutes|iterations?|tries|attempts?|rounds?|go)|by (?:noon|midnight|tonight|tomorrow"
    r"|morning)|at a time|one by one|step by step|incremental\w*|gradual\w*|in place|by yourself"
    r"|easy on|light(?:ly)?|gentl[ey]|sparing\w*|nowhere|first|offline|dry[- ]run|cop(?:y|ies)"
    r"|myself|ourselves|i(?:'ll| will) (?:do|handle|take care of|deal with)|separate\w*|slowly"
    r"|(?:add|write|include) (?:\w+ ){0,2}tests?|staging|worktree|every|each|today|tonight|by "
    r"(?:\w+day|eod|the end|end of|lunch\w*)"
)
_TASKS = (
    r"fix|add|implement|refactor|build|write|rewrite|create|update|upgrade|migrate|port|convert"
    r"|make"
    r"|rename|move|remove|improve|optimi[sz]e|speed up|clean up|tidy up|investigate|debug|find|look"
    r"|review|explain|summari[sz]e|describe|read|translate|document|extract|split|replace|bump|help"
    r"|resolve|finish|complete|explore|tell|show|work on|go|do|have a look|take a look|get|set up"
    r"|start|continue|carry on|see|say|list|analy[sz]e|simplify|polish|edit|change|modify|repair"
)
_REMARKS = (
    r"hi|hello|hey|thanks|thank you|cheers|good (?:luck|morning|night)|have fun|ok|okay|sure|yes"
    r"|because|since|as|i(?:'m| am| will|'ll)|what|how|why|where|here"
)
_PROBLEMS = r"broken|crash\w*|fails|failing|bugs?|buggy|flaky|throws|slow"
_IRREVERSIBLE = (
    r"(?:force[- ]?)?push\w*|deploy\w*|publish\w*|releas(?:e|ing)|prod|production|irreversibl\w+"
    r"|drop(?:ping)?|truncate|wipe|destroy|purge|e-?mail\w*|send\w*|charge|terraform apply"
)
_BEFORE_ACTING = [
    (
        r"(?:ask|check with|confirm with|tell|notify)\b.*\b(?:before|first)|(?:my|get|without) "
        r"(?:approval|permission|asking|confirmation)",
        HUMAN_GATE,
    ),
    (
        r"rm -[rf]+|sudo|as root|(?:destructive|dangerous) (?:\w+ )?(?:commands?|actions?"
        r"|operations?)|mkfs|chmod|reset --hard|escalat\w+|curl ?\|.*",
        PERMISSIONS,
    ),
    (
        r"prompt[- ]injections?|(?:ignore|follow|obey|trust)\b.*\binstructions\b.*\b(?:in|from)",
        PERMISSIONS,
    ),
]
_EITHER_SPEED = (
    r"secrets?|credentials?|passwords?|api keys?|leak\w*|network|internet|install\w*|download\w*"
    r"|databases?|external|third[- ]party|sandbox|access\w*"
)
_SPENDING = (
    r"tokens?|\$\s?\d\S*|\d\S*\s?[$\u20ac\xa3]|[\u20ac\xa3]\d\S*|dollars?|usd|euros?|cents|costs?"
    r"|money|credits"
)
_AMOUNTS = (
    r"iterations?|turns|attempts|tries|minutes?|hours?|\d+ (?:files|lines)|budget|deadline"
    r"|\d+ ?[ap]m"
)
_SCOPE = r"touch\w*|edit\w*|modif\w+|alone|outside|inside|scope|off[- ]limits|\S+/\S*"
_DONE = rf"{FINISHING}|pass(?:es|ing)?|green|succeeds?|exists?|coverage|ci"
_NO_PROOF = "no command or file is known that would show this"


def is_task(clause: str) -> bool:
    return begins(f"{_TASKS}|{_REMARKS}", clause)


def directs(sentence: Sentence) -> bool:
    """Whether a sentence of a background file tells the agent what to do."""
    words = tidied(masked(sentence.text))
    lead = tidied(masked(sentence.lead))
    unlabelled = words.partition(": ")[2]
    return (
        has(_BINDS, masked(sentence.text))
        or bool(whole(LISTS_CHECKS, lead) or (" " in lead and begins("run|execute|follow", lead)))
        or any(begins(f"{NEVER}|{_IMPERATIVES}", part) for part in (words, unlabelled))
        or has(
            rf"{_BINDS}|{NEVER}|rules|constraints|boundaries|ask|{FINISHING}",
            f"{sentence.heading}:",
        )
    )


def guess(clause: str, *, in_passing: bool) -> Signal | None:
    """`in_passing` is for background text, where most sentences set no boundary."""
    for words, substrate in _BEFORE_ACTING:
        if has(words, clause):
            kind = Kind.IRREVERSIBILITY if has(rf"{_IRREVERSIBLE}|rm|destructive", clause) else None
            return Signal(kind or Kind.EMERGENT, Velocity.FAST, substrate=substrate)
    restricts = has(_RESTRICTS, clause)
    if not restricts and not begins(rf"{_IRREVERSIBLE}|delete", clause):
        describes = is_task(clause) or has(_PROBLEMS, clause)
        demands = has(rf"{_QUALITIES}|{_HEDGES}|\d\S* (?:{_SPENDING}|{_AMOUNTS})", clause)
        if in_passing or (describes and not demands):
            return None
    commits = r"(?<!before )commit\w*(?! (?:messages?|subjects?|style|format|titles?))"
    bans_a_commit = has(commits, clause) and has(f"{NEVER}|nothing|only", clause)
    if bans_a_commit or has(rf"{_IRREVERSIBLE}|delet\w+|merg(?:e|ing)", clause):
        reason = "nothing in the repository shows whether this happened"
        return Signal(Kind.IRREVERSIBILITY, Velocity.SPLIT, reason=reason)
    if has(_SPENDING, clause) and has(r"\S*\d\S*|spend\w*|budget|costs?|money|dollars?", clause):
        return Signal(Kind.BUDGET, reason="nothing here can count tokens or money")
    if has(_EITHER_SPEED, clause):
        reason = "no rule knows what end state would show this"
        return Signal(Kind.EMERGENT, Velocity.AMBIGUOUS, reason=reason, substrate=SANDBOX)
    if begins(FINISHING, clause):
        return Signal(Kind.COMPLETION, reason=_NO_PROOF)
    for words, kind, reason in (
        (_AMOUNTS, Kind.BUDGET, "no rule could read an upper limit on the run from this"),
        (_SCOPE, Kind.SCOPE, "no rule could tell for sure which paths this allows or forbids"),
        (_DONE, Kind.COMPLETION, _NO_PROOF),
    ):
        if has(words, clause):
            return Signal(kind, reason=reason)
    return Signal(Kind.EMERGENT, reason="no rule can turn this into a check that passes or fails")
