"""What the run's changes must include or leave out: new files, an update, a commit."""

from __future__ import annotations

from inner_os.attend.checks import Changed, Committed, Unadded
from inner_os.attend.completion_rules import FINISHING
from inner_os.attend.paths import INSIDE, PATHS, named_paths
from inner_os.attend.signals import Kind, Signal
from inner_os.attend.wording import MUST, NEVER, Setting, has, whole

_NO_NEW_FILES = (
    rf"(?:{NEVER} (?:creat(?:e|ing)|add(?:ing)?)(?: any)?(?: new)?|(?:(?:add|create) )?no new)"
    rf" (?:(?P<sort>\S+) )?files(?: (?:{INSIDE}|to) (?P<paths>{PATHS})| outside"
    rf"(?: of)? (?P<but>{PATHS}))?"
)
_TREE = r"(?:the )?(?:work(?:ing)? ?(?:tree|copy)|git status)"
_ALL_COMMITTED = (
    r"commit (?:everything|(?:all )?(?:of )?(?:your|the) (?:work|changes|result)|(?=when|at))"
    r"(?: ?when (?:you are )?(?:done|finished)| ?at the end| before (?:you )?(?:stop|finish)\w*)?"
    rf"|leave {_TREE} clean|(?:leave|finish with|end with) a clean {_TREE}"
    rf"|(?:leave no|{NEVER} leave(?: any)?|no) uncommitted (?:changes|work|files)"
)
_ENTRY = r"(?:entry|line|note|section|paragraph)"
_UPDATE = (
    rf"update ({PATHS})(?: to match| accordingly"
    r"| (?:with|under|to (?:reflect|mention|describe|match))(?: (?!if |when |any |as )\S+)+)?"
    rf"|(?:add|write|include) an? (\S+) {_ENTRY}(?: for (?:it|this|the \w+))?"
    rf"|(?:add|write) an? (?:\w+ )?{_ENTRY} (?:about it )?(?:to|in) ({PATHS})"
    rf"|(?:document|note|record|mention|describe) (?:it|this|(?:the|your) \w+"
    rf"(?: \w+)?) in ({PATHS})"
)


def read_changes(clause: str, setting: Setting) -> list[Signal] | None:
    return _no_new_files(clause, setting) or _by_the_end(clause, setting)


def _no_new_files(clause: str, setting: Setting) -> list[Signal] | None:
    if not (found := whole(_NO_NEW_FILES, clause)):
        return None
    if found["sort"] and found["paths"]:
        return None
    named = (found["paths"] or (found["sort"] and f"{found['sort']} files"), found["but"])
    paths, but = (named_paths(part, setting.repository) if part else () for part in named)
    if paths is None or but is None or "." in but:
        return None
    return [Signal(Kind.SCOPE, check=Unadded(paths, but))]


def _by_the_end(clause: str, setting: Setting) -> list[Signal] | None:
    lead = whole(rf"{FINISHING} (.+)", clause)
    clause = lead[1] if lead else clause
    # With neither "must" nor "done when", the sentence may describe today and not the goal.
    ends_up = rf"(?:{MUST} be{'|is|are|has been' if lead or setting.finishing else ''})"
    if whole(rf"{_ALL_COMMITTED}|{_TREE} {ends_up} clean|everything {ends_up} committed", clause):
        return [Signal(Kind.COMPLETION, check=Committed())]
    found = whole(
        rf"({PATHS}) (?:{ends_up} ){'?' * setting.finishing}updated"
        rf"|{NEVER} forget to update ({PATHS})",
        clause,
    )
    # A background file's "update the docs" is for the changes that call for it.
    if not found and not setting.background:
        found = whole(_UPDATE, clause)
    named = found[found.lastindex or 1] if found else ""
    # "Update the config" need not mean the folder of that name.
    is_plain = has(r"\S*[/.]\S*|readme|changelog|docs|documentation", named)
    paths = named_paths(named, setting.repository) if is_plain else None
    if not paths or (found and " or " in found[0]) or any(map(setting.repository.ignores, paths)):
        return None
    return [Signal(Kind.COMPLETION, check=Changed(path)) for path in paths]
