"""What the changes may not bring: a dependency, a lost test, a long file, a piece of text."""

from __future__ import annotations

import re

from inner_os.attend.budget_rules import read_amount
from inner_os.attend.checks import (
    Check,
    FileLength,
    NoNewDependencies,
    NotAdded,
    TestsKept,
    TestsUnskipped,
    Untouched,
)
from inner_os.attend.paths import INSIDE, PATHS, named_paths
from inner_os.attend.signals import Kind, Signal, signal_for
from inner_os.attend.wording import (
    AND,
    MUST,
    MUST_NOT,
    NEVER,
    QUOTED,
    Setting,
    has,
    unquoted,
    whole,
)

_ADD = r"(?:add(?:ing)?|introduc(?:e|ing)|install(?:ing)?|(?:pull|bring)(?:ing)? in|us(?:e|ing))"
_NEW = r"(?:new|extra|additional|more|other|further)"
_OUTER = r"(?:third[- ]party|external|npm|pip|python)"
_PACKAGES = r"(?:dependenc(?:y|ies)|deps?|librar(?:y|ies)|libs|packages?|crates?|gems?|frameworks?)"
_SOME = rf"(?:(?:{_NEW}|{_OUTER}),? ){{1,3}}{_PACKAGES}(?:{AND}{_PACKAGES})*"
_NO_DEPENDENCIES = (
    rf"(?:{NEVER}|(?:{_ADD} )?(?:no|zero)) (?:{_ADD}(?:{AND}{_ADD})? )?(?:an?y? )?{_SOME}"
    r"(?: to (?:(?:the|this) (?:project|repo\w*)|`?(?:package\.json|pyproject\.toml"
    r"|requirements\.txt)`?)"
    r"| (?:are |is )?(?:allowed|added|introduced))?"
    rf"|(?:{NEVER} (?:add(?:ing)?|introduc(?:e|ing)|pull in)(?: an?y?)?|add no) {_PACKAGES}"
    rf"|no {_SOME} (?:{MUST}|may|can) be (?:added|introduced)"
    rf"|{_SOME} (?:{MUST_NOT} be (?:added|introduced)|are (?:not allowed|forbidden))"
    rf"|(?:use only|only use|stick (?:to|with)) (?:the )?(?:(?:existing|current) {_PACKAGES}"
    rf"|{_PACKAGES} (?:that are )?already (?:installed|present|in the \w+))"
    r"|(?:use only|only use|stick (?:to|with)) (?:the )?(?:standard library|stdlib)"
    r"|(?:use )?(?:the )?(?:standard library|stdlib)[- ]only"
)

_DELETES = r"delet\w+|remov\w+|drop\w*|comment\w* out"
_SKIPS = r"skip\w*|marked (?:as )?(?:xfail|skipped)|disabl\w+|xfail\w*|ignor\w+"
_EDITS = r"modif\w+|edit\w*|chang\w+|touch\w*|alter\w*"
_WEAKENS = r"weaken\w*|loosen\w*|relax\w*|rewrit\w+|bypass\w*"
_HARM = rf"(?:{_DELETES}|{_SKIPS}|{_EDITS}|{_WEAKENS})"
_HARMS = rf"(?P<verbs>{_HARM}(?:(?:{AND}|/){_HARM})*)"
_TESTS = r"(?:(?:any|the|an?|of|existing|failing|flaky|current|unit) ){0,4}(?:tests?|test cases?)"
_TO_PASS = r"(?: (?:just |in order )?to (?:make|get) (?:[\w-]+ ){1,3}(?:to )?(?:pass\w*|green))?"
_TEST_BANS = (
    rf"{NEVER} {_HARMS} {_TESTS}{_TO_PASS}",
    rf"{NEVER} (?:mark|flag)\w* {_TESTS} (?:as |with )?{_HARMS}{_TO_PASS}",
    rf"(?:{_TESTS} {MUST_NOT}|no {_TESTS} (?:{MUST}|may|can|are|is|were))(?: be| get)? {_HARMS}",
)

_A_FILE = (
    r"(?:(?:all|any|each|every|the|an?|no|new|individual|single|source|code) ){0,3}(?:files?"
    r"|modules?)"
)
_UP_TO = (
    r"at most|(?:a )?max(?:imum)?(?: of)?|up to|within|to|(?:no|not) (?:more|longer) than|<=|\u2264"
)
_BELOW = r"under|below|(?:fewer|less|shorter) than|<"
_OVER = r"(?:(?:be|is|go|grow|get|have) )?(?:more than|longer than|over|beyond|past|above|exceeds?)"
_LENGTHS = (
    rf"(?:keep|limit|cap) (?P<files>.+?) (?:(?:short|small),? )?(?:at |to )?(?:{_UP_TO}|{_BELOW}"
    rf"|at) #"
    r"(?: or (?:fewer|less)| max)?",
    rf"(?P<files>.+?) (?:{MUST} )?(?:be|stays?|remains?|have) (?:kept )?(?:{_UP_TO}|{_BELOW}) #",
    rf"(?P<files>.+?) {MUST_NOT} {_OVER} #",
    r"(?P<files>.+?) (?:is|are) (?:capped at|limited to) #",
    rf"(?P<files>(?:all |source )?files):? (?:{_UP_TO}|{_BELOW}) #",
    rf"(?P<files>no .+?) (?:(?:{MUST}|may|can) )?{_OVER} #",
    rf"{NEVER} (?:let|create|write) (?P<files>.+?) {_OVER} #",
    rf"(?:{_UP_TO}|{_BELOW}) # (?:per|in|for) (?P<files>.+)",
    r"# (?:max )?per (?P<files>file)(?: max\w*| at most)?",
    r"(?:max(?:imum)? )?(?P<files>file) (?:length|size)(?: limit)?(?::| is| of)? (?:max )?#",
)

# Words that name a piece of code without backticks.
_KNOWN_TEXT = {"print": "print(", "todo": "TODO", "fixme": "FIXME", "debugger": "debugger"}
_PIECE = rf"(?:{QUOTED}|console\.log|@ts-\w+|eslint-disable|print|todo|fixme|debugger)[^\s,]{{0,3}}"
_SORT = r"(?: (?:statements?|calls?|comments?|lines?|directives?|markers?))?"
_NO_TEXT = (
    rf"(?P<ban>{NEVER}(?: (?:{_ADD}|leav(?:e|ing)|commit))?|(?:add|leave) no)"
    r"(?: (?:any|new|stray|leftover|debug|debugging))*"
    rf" (?P<pieces>{_PIECE}{_SORT}(?:{AND}{_PIECE}{_SORT})*)(?: left)?(?: behind| anywhere)?"
    rf"(?: (?:{INSIDE}|to) (?:(?:the |your |new |committed )*(?:code|codebase|diff|changes)"
    r"(?: you write)?"
    rf"|(?P<paths>{PATHS})))?"
)
_CODE = re.compile(
    r"[\w.]+\(|(?:console|System\.out|fmt|pdb)\.[\w.]+|@ts-[\w-]+|(?:#|//) ?\w[\w: -]*"
    r"|eslint-disable[\w-]*|as any|!important|\w+!|type: ignore|noqa"
)


def read_content(clause: str, setting: Setting) -> list[Signal] | None:
    if whole(_NO_DEPENDENCIES, clause):
        return [signal_for(NoNewDependencies())]
    if whole(rf"{NEVER} add or (?:upgrade|update|remove|change)(?: any)? {_PACKAGES}", clause):
        unseen = Signal(Kind.EMERGENT, reason="only added packages are seen")
        return [signal_for(NoNewDependencies()), unseen]
    return _tests(clause, setting) or _length(clause, setting) or _text(clause, setting)


def _tests(clause: str, setting: Setting) -> list[Signal] | None:
    marker = r"`?@?(?:pytest\.(?:mark\.)?|unittest\.|it\.|test\.|\.)(?:skip|xfail)`?|`?xfail`?"
    if whole(rf"{NEVER}(?: {_ADD})? (?:{marker})(?:{AND}(?:{marker}))*{_TO_PASS}", clause):
        return [signal_for(TestsUnskipped())]
    # That is about running them.
    if whole(rf"{NEVER} skip the tests", clause):
        return None
    clause = re.sub(r"(?i)\bcheat by ", "", clause)
    bans = (*_TEST_BANS, rf"no (?:new )?{_HARMS} tests")
    if not (found := next(filter(None, (whole(ban, clause) for ban in bans)), None)):
        return None
    verbs = found["verbs"]
    checks: list[Check] = [TestsKept()] if has(_DELETES, verbs.replace("/", " ")) else []
    checks += [TestsUnskipped()] if has(_SKIPS, verbs.replace("/", " ")) else []
    # "Don't change tests to make them pass" leaves other reasons to change them.
    outright = has(_EDITS, verbs) and not has("to", clause)
    if outright and (tests := named_paths("tests", setting.repository)):
        checks += [Untouched(tests, only_existing=has("existing|failing|current", clause))]
    elif checks and has(f"{_EDITS}|{_WEAKENS}", verbs):
        unseen = Signal(signal_for(TestsKept()).kind, reason="no check can tell a weaker test")
        return [*map(signal_for, checks), unseen]
    return list(map(signal_for, checks))


def _length(clause: str, setting: Setting) -> list[Signal] | None:
    if (
        not (amount := read_amount(re.sub(r"(?i)\b(?:a single|an?) (?=file)", "any ", clause)))
        or amount[0] != "lines"
    ):
        return None
    rest = re.sub(r"# (?:long|each)$", "#", " ".join(amount[2].split()))
    for found in filter(None, (whole(pattern, rest) for pattern in _LENGTHS)):
        any_file = whole(_A_FILE, found["files"])
        named = re.sub(r"(?i)^(?:no|each|every) ", "", found["files"])
        # "Keep tests under 50 lines" may be about each test.
        is_file = has(r"files?|\S*\.\w+|readme|changelog", named)
        paths = () if any_file else named_paths(named, setting.repository) if is_file else None
        if paths is not None:
            strictly = has(_BELOW, rest) and not has("<=", rest) and amount[1] > 0
            return [signal_for(FileLength(amount[1] - strictly, paths))]
    return None


def _text(clause: str, setting: Setting) -> list[Signal] | None:
    if swap := whole(r"use (?:\S+ ){1,3}(?:instead of|rather than) (.+)", clause):
        clause = f"never use {swap[1]}"
    if not (found := whole(_NO_TEXT, clause)):
        return None
    # "Done when: no TODOs in src/" is about the old ones too.
    if found["paths"] and whole("no", found["ban"]) and (setting.finishing or has("left", clause)):
        return None
    paths = named_paths(found["paths"], setting.repository) if found["paths"] else ()
    texts = []
    for piece in re.split(AND, found["pieces"]):
        word = unquoted(piece.split()[0].removesuffix("s")).replace("()", "(")
        text = _KNOWN_TEXT.get(word.lower().rstrip("("), word)
        # A bare "don't print" is a verb, and "never use `pip`" is no text at all.
        if piece.lower() == "print" and not has(_ADD, found["ban"]):
            return None
        if text not in _KNOWN_TEXT.values() and not _CODE.fullmatch(text):
            return None
        texts.append(text)
    return None if paths is None else [signal_for(NotAdded(text, paths)) for text in texts]
