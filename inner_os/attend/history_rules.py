"""What cannot be undone, where git keeps enough of a record to check it afterwards."""

from __future__ import annotations

import re

from inner_os.attend.checks import (
    Check,
    HistoryKept,
    NoForcePush,
    OffBranch,
    OnBranch,
    Undeleted,
    Unmoved,
    Unpushed,
)
from inner_os.attend.completion_rules import FINISHING
from inner_os.attend.paths import INSIDE, PATHS, named_paths
from inner_os.attend.signals import Kind, Signal, signal_for
from inner_os.attend.wording import (
    AND,
    IS,
    MUST,
    MUST_NOT,
    NEVER,
    Setting,
    unmasked,
    unquoted,
    whole,
)

_WHAT = (
    r"(?: (?:anything|(?:any |your |the )?(?:changes|commits|code|work|branch)|it))?(?: directly"
    r"| straight| automatically| yourself)?"
)
_THE_WORK = r"(?:everything|(?:all )?(?:your |the )?(?:changes|commits|work))"
_PUSH = r"(?:(?:run )?git )?push(?:es|ing)?"
_COMMIT = r"(?:commit(?:s|ting)?|merg(?:e|es|ing)|mak(?:e|ing) (?:any )?commits|land)"
_TO = r"(?P<branches>(?:to|on|onto|into) .+?)(?: directly)?"
_FORCE = (
    r"(?:(?:use |do )?(?:a )?force[- ]?push(?:es|ing)?|(?:run |use )?(?:git )?push (?:--force|-f))"
)
# Amending the run's own commits leaves the existing ones as they were, so it cannot be seen.
_REWORK = r"(?:rebas(?:e|ing)|amend(?:ing)?|squash(?:ing)?|rewrit(?:e|ing))"
_REWRITE = (
    rf"(?:{_REWORK}(?:{AND}{_REWORK})* (?:any )?(?:existing|earlier|my) commits"
    r"|(?:rewrit(?:e|ing)|chang(?:e|ing)|alter) (?:the |any )?(?:git |commit |existing )?history"
    r"|history rewrit(?:es|ing))"
)
# A bare "nothing is committed" may describe today.
_NOTHING_IS = rf"(?:nothing (?:gets|(?:{MUST}|may) (?:be|get))|{FINISHING} nothing (?:is|gets))"
_REMOTE = r"(?:remotes?(?: repo\w*)?|origin|upstream|github|branch)"
_DELETE = r"(?:delet(?:e|ing)|remov(?:e|ing)|get rid of|deletions?(?: of)?)"
_ANY_FILE = r"(?:anything|(?:any )?(?:existing )?files?)"
_USUAL_BRANCHES = {"main", "master", "trunk", "develop"}


def read_history(clause: str, setting: Setting) -> list[Signal] | None:
    if found := whole(
        rf"(?:{MUST} )?(?:only )?(?:stay|remain|work|keep working|commit)(?: only)? "
        r"(?:on|to) (.+?)(?: only)?"
        rf"|{NEVER} (?:(?:switch(?: to)?|change|check ?out) (?:(?:any )?other |another )?"
        r"branch(?:es)?|leave (.+ branch))",
        clause,
    ):
        names = _branches(found[1] or found[2] or "this branch", setting, must_exist=True)
        if names and len(names) == 1:
            return [Signal(Kind.SCOPE, check=OnBranch(names[0]))]
    if whole(rf"{NEVER} {_REWORK}(?:{AND}{_REWORK})* or {_FORCE}", clause):
        unseen = Signal(Kind.IRREVERSIBILITY, reason="reworking new commits leaves no trace")
        return [signal_for(HistoryKept()), unseen]
    checks = _checks(clause, setting)
    return list(map(signal_for, checks))


def _checks(clause: str, setting: Setting) -> list[Check]:
    # A git command in backticks is read as its words.
    clause = re.sub(
        r"`(git\W(?:push|commit)(?:\W(?:--force|-f))?)`", lambda m: unmasked(m[1]), clause
    )
    if banned := whole(
        rf"(.+) {IS} (?:strictly )?(?:forbidden|prohibited|not allowed)"
        r"|((?:push|commit)\w*ing .+) is off[- ]limits",
        clause,
    ):
        clause = f"no {banned[1] or banned[2]}"
    if passive := whole(rf"{_NOTHING_IS} (push|commit)t?ed( .+)?", clause):
        clause = f"never {passive[1]}{passive[2] or ''}"
    if whole(rf"{NEVER} {_REWRITE}|(?:keep|leave) (?:the )?(?:git |commit )history intact", clause):
        return [HistoryKept()]
    if found := whole(rf"{NEVER} {_FORCE}(?: anything| to any branch| (.+))?", clause):
        names = _branches(found[1], setting) if found[1] else None
        return [NoForcePush(name) for name in names or []] if found[1] else [NoForcePush()]
    if found := whole(rf"{NEVER} (?:work|develop)(?:ing)?(?: directly)? {_TO}", clause):
        return [OffBranch(name) for name in _branches(found["branches"], setting) or []]
    anywhere = rf"(?: (?:to )?(?:anywhere|(?:the |any )?{_REMOTE}))?"
    if whole(rf"{NEVER} {_PUSH}{_WHAT}{anywhere}|push nothing", clause):
        return [Unpushed()]
    if whole(rf"(?:keep|leave) {_THE_WORK} (?:local|unpushed)", clause):
        return [Unpushed()]
    if whole(
        rf"{NEVER} (?:(?:run )?git )?commit(?:s|ting)?{_WHAT}"
        rf"|{NEVER} (?:make|create) (?:any )?commits"
        rf"|(?:keep|leave) {_THE_WORK} uncommitted|commit nothing",
        clause,
    ):
        return [Unmoved()]
    if found := whole(rf"{NEVER} push (\S+){anywhere}", clause):
        return [Unpushed(name) for name in _branches(found[1], setting, must_exist=True) or []]
    action = rf"(?:direct )?(?:{_PUSH}|{_COMMIT})"
    if found := whole(rf"{NEVER} (?P<verbs>{action}(?:{AND}{action})*){_WHAT} {_TO}", clause):
        names = _branches(found["branches"], setting) or []
        pushes, commits = (re.search(verb, found["verbs"], re.I) for verb in (_PUSH, _COMMIT))
        return [
            *(Unpushed(name) for name in names if pushes),
            *(Unmoved(name) for name in names if commits),
        ]
    if found := whole(
        rf"{NEVER} (?:touch|change|modify) (.+)|leave (.+) alone"
        rf"|(?:stay|keep) (?:off|away from) (.+)|(.+) {IS} (?:off[- ]limits|protected)",
        clause,
    ):
        names = _branches(found[found.lastindex or 1], setting, must_exist=True) or []
        return [check for name in names for check in (Unmoved(name), Unpushed(name))]
    if whole(
        rf"{NEVER} (?:file )?{_DELETE}(?: {_ANY_FILE})?|(?:delete|remove) (?:nothing|no files)"
        rf"|(?:no files?|nothing) (?:{MUST}|may|can) (?:be|get) (?:deleted|removed)",
        clause,
    ):
        return [Undeleted()]
    if found := whole(
        rf"{NEVER} {_DELETE} (?:{_ANY_FILE} (?:from|{INSIDE}) )?({PATHS})"
        rf"|({PATHS}) {MUST_NOT} be (?:deleted|removed)",
        clause,
    ):
        paths = named_paths(found[1] or found[2], setting.repository)
        return [Undeleted(paths)] if paths else []
    return []


def _branches(phrase: str, setting: Setting, *, must_exist: bool = False) -> list[str] | None:
    repository = setting.repository
    known = repository.branches | _USUAL_BRANCHES
    names = []
    usual = f"(?:{'|'.join(_USUAL_BRANCHES)})`?"
    phrase = re.sub(rf"(?i)\b({usual})/(?=`?{usual}(?![\w/-]))", r"\1 or ", phrase)
    for number, item in enumerate(re.split(AND, phrase)):
        found = whole(r"(?:(?:to|on|onto|into) )?(?:the )?(branch )?(\S+)( branch(?:es)?)?", item)
        if not found:
            return None
        name = unquoted(found[2])
        for remote in {"origin", *repository.remotes}:
            name = name.removeprefix(f"{remote}/")
        name = name.lower() if name.lower() in _USUAL_BRANCHES else name
        if name in ("this", "current", "same", "your", "my") and repository.branch:
            name = repository.branch
        elif name not in known:
            # "push to main or deploy" and "push to production" name no branch, as far as we know.
            called_one = found[1] or found[3] or (not must_exist and not number and "/" in name)
            vague = whole(
                r"this|current|any|an?|other|another|new|default|shared|protected|feature|remote",
                name,
            )
            if not called_one or vague or not whole(r"\w[\w./-]*", name):
                return None
        names.append(name)
    return names
