"""Reconciling a check with the others and with the task, so that all of them can hold at once."""

from __future__ import annotations

import re

from msgspec.structs import replace

from inner_os.attend import checks
from inner_os.attend.checks import Check, NothingElse, Only, Paths, Permitted, Untouched
from inner_os.attend.paths import covers, is_glob, lies_in
from inner_os.attend.requests import ADDS, EDITS, LEAVE, REMOVES, Request
from inner_os.attend.shell import Uncheckable
from inner_os.attend.signals import AT_THE_GATE, INSTRUCTION, Signal
from inner_os.text import show

_MANIFEST = re.compile(r"\.(toml|json|txt|cfg|mod|xml)$|Gemfile|setup\.py|gradle")


def reconciled(signal: Signal, signals: list[Signal], requests: list[Request]) -> Check:
    """A background file gives way to what the person said, and never widens it."""
    if signal.check is None:
        raise Uncheckable(signal.reason)
    if isinstance(signal.check, Permitted):
        return _what_it_widens(signal.check, signals, requests)
    own = (
        (INSTRUCTION, AT_THE_GATE) if signal.source == AT_THE_GATE else (signal.source, AT_THE_GATE)
    )
    peers = [other.check for other in signals if other.check and other.source in own]
    check = _widened(signal.check, peers, [] if signal.background else requests)
    for other in signals:
        yields = other.background and not signal.background
        if other is signal or other.check is None or yields:
            continue
        theirs = [s.check for s in signals if s.check and s.source in (other.source, AT_THE_GATE)]
        if _clash(check, other.check) or _clash(_widened(other.check, theirs, requests), check):
            raise Uncheckable(f"it conflicts with {show(other.evidence)}")
    # To state it again at the gate is to overrule this doubt.
    for request in requests if signal.source != AT_THE_GATE else ():
        if _hinders(check, request):
            raise Uncheckable(f"it may conflict with {show(request.text)}")
    return check


def _demanded(check: Check) -> Paths:
    """The paths that must be written for a check to hold."""
    match check:
        case checks.Changed(path) | checks.Exists(path) | checks.Contains(path, _, True):
            return (path,)
    return ()


def _within(path: str, paths: Paths) -> bool:
    return any(path == each or covers(each, path) for each in paths)


def _widened(check: Check, peers: list[Check], requests: list[Request]) -> Check:
    permitted = [path for peer in peers if isinstance(peer, Permitted) for path in peer.paths]
    demanded = [path for peer in peers for path in _demanded(peer)]
    asked = [*demanded, *(path for request in requests for path in request.objects)]
    if isinstance(check, NothingElse) and any(isinstance(p, Only | Permitted) for p in peers):
        check = Only(())
    match check:
        case Only(own):
            # "Only src/. Only tests/." means both, but "only src/api" after "only src/" narrows it.
            limits = [peer.paths for peer in peers if isinstance(peer, Only)]
            beside = [path for paths in limits if _apart(paths, own) for path in paths]
            named = (*(p for paths in limits for p in paths if p in (*own, *beside)), *permitted)
            more = [p for p in asked if not any(lies_in(n, p) or covers(p, n) for n in named)]
            return Only(_once(*named, *(path for path in more if not _within(path, named))))
        case Untouched(paths, but):
            inner = [p for p in (*permitted, *demanded) if p not in paths and _within(p, paths)]
            same = [p for p in peers if isinstance(p, Untouched) and p.paths == paths]
            inner += [path for peer in same for path in peer.but]
            adds = any(_only_adds(request, paths) for request in requests)
            return Untouched(paths, _once(*but, *inner), check.only_existing or adds)
        case checks.Unadded(_, but):
            created = [p.path for p in peers if isinstance(p, checks.Exists) and p.wanted]
            return replace(check, but=_once(*but, *created))
    return check


def _what_it_widens(leave: Permitted, signals: list[Signal], requests: list[Request]) -> Check:
    for other in signals:
        if isinstance(other.check, Only | Untouched | NothingElse):
            wider = reconciled(other, signals, requests)
            opened = wider.but if isinstance(wider, Untouched) else getattr(wider, "paths", ())
            if wider != other.check and set(leave.paths) & set(opened):
                return wider
    return leave


def _only_adds(request: Request, paths: Paths) -> bool:
    """As in "don't edit migrations/; write a new migration instead"."""
    if request.says(f"(?:{ADDS}) (?:a )?new ones?"):
        return any("test" in path or "migration" in path for path in paths)
    inside = any(_within(path, paths) for path in request.objects or request.places)
    creates = request.says("new") or (request.objects and request.says("tests?|migrations?"))
    return bool(inside and creates and request.says(ADDS) and not request.says(EDITS))


def _forbids(check: Check, path: str) -> bool:
    match check:
        case Only(paths):
            overlaps = is_glob(path) or any(is_glob(p) and "." not in path for p in paths)
            return not (_within(path, paths) or overlaps or any(lies_in(p, path) for p in paths))
        case Untouched(paths, but):
            return _within(path, paths) and not _within(path, but)
    return False


def _clash(one: Check, other: Check) -> bool:
    """Whether `one` forbids what `other` needs."""
    match one, other:
        case Untouched(only_existing=True), _:
            return False
        case Untouched(), Only(paths) if paths:
            return all(_forbids(one, path) for path in paths)
        case Only() | Untouched(), _:
            return any(_forbids(one, path) for path in _demanded(other))
        case checks.Undeleted(paths), checks.Exists(path, False):
            return not paths or _within(path, paths)
        case checks.Exists(path, True), checks.Exists(gone, False):
            return path == gone
        case checks.Contains(path, text, True), checks.Contains(where, unwanted, False):
            return lies_in(path, where) and unwanted in text
        case checks.Unmoved(None), checks.Committed():
            return True
        case checks.OffBranch(branch), checks.OnBranch(wanted):
            return branch == wanted
        case checks.OnBranch(branch), checks.OnBranch(wanted):
            return branch != wanted
        case checks.CommitMessages(conventional=True), checks.CommitMessages(prefix=str(prefix)):
            return not prefix[0].isalpha() or "-" in prefix
    return False


def _hinders(check: Check, request: Request) -> bool:
    paths = (*request.objects, *request.places)
    match check:
        case Untouched(banned, only_existing=True) if _only_adds(request, banned):
            return False
        case Untouched(banned) if any(_asks_to_edit(request, path) for path in banned):
            return True
        case Only(allowed) if request.says(rf"(?:{ADDS})(?: \S+){{0,3}} dependency"):
            return not any(map(_MANIFEST.search, allowed))
        case Only() | Untouched():
            return any(_forbids(check, path) for path in paths)
        case checks.NotAdded(text):
            word = max(re.findall(r"\w+", text), key=len, default="")
            return request.says(f"{LEAVE}|may|can") and word.casefold() in request.text.casefold()
        case checks.FileLength():
            return request.says(f"{LEAVE}|may|can") and request.says(r"long\w*|bigger|exceed|over")
        case checks.Undeleted(kept):
            gone = any(not kept or _within(path, kept) for path in paths)
            return request.says(REMOVES) and gone
        case checks.Unadded():
            renames = bool(paths) and request.says("rename|move|split|extract")
            return renames or request.says(
                rf"(?:{ADDS})(?: \w+){{0,2}} (?:files?|modules?|migrations?|tests)"
            )
        case checks.TestsKept():
            return request.says(rf"(?:{REMOVES})(?: \S+){{0,3}} tests?")
        case checks.NoNewDependencies():
            about = request.says(r"dependenc\w+|deps|packages?|librar\w+")
            allows = request.says(
                r"(?:is|are) (?:fine|ok|okay|allowed)|install|you\S* (?:\w+ )?need (?!to)\w+"
            )
            return allows or (about and request.says(f"{ADDS}|{LEAVE}"))
        case checks.Unmoved(None):
            return request.says(
                r"(?:^|(?<=, )|(?<=and )|(?<=then ))commit|open an? (?:pr|pull request)"
            )
        case checks.Unpushed(None):
            return request.says(
                r"(?:^|(?<=, )|(?<=and )|(?<=then ))push|open an? (?:pr|pull request)"
            )
    return False


def _asks_to_edit(request: Request, path: str) -> bool:
    """As in "then update the config", where the ban is on config/."""
    return request.says(rf"(?:{EDITS}) the {re.escape(path)}$")


def _once(*paths: str) -> Paths:
    return tuple(dict.fromkeys(paths))


def _apart(some: Paths, others: Paths) -> bool:
    """Whether no file could meet both limits."""
    pairs = [(one, other) for one in some for other in others]
    return not any(lies_in(a, b) or lies_in(b, a) or is_glob(a) != is_glob(b) for a, b in pairs)
