"""How the work is committed: the messages, what stays out, and the branch."""

from __future__ import annotations

import re

from inner_os.attend.checks import Check, CommitMessages, NeverCommitted, OffBranch, OnBranch, Paths
from inner_os.attend.paths import PATHS, named_paths
from inner_os.attend.signals import Kind, Signal, Velocity, signal_for
from inner_os.attend.wording import (
    AND,
    EXCEPT,
    MUST,
    MUST_NOT,
    NEVER,
    QUOTED,
    Setting,
    has,
    unquoted,
    whole,
)

_MESSAGES = (
    r"(?:(?:all|every|each|your|the|git) ){0,3}commits?(?: messages?| subjects?| titles?)?"
    r"(?: lines?)?"
)
_CONVENTIONAL = (
    r"(?:the )?conventional[- ]commits?(?: (?:messages?|format|style|spec\w*|standard|convention))*"
)
_FOLLOW = r"(?:uses?|follows?|using|following|(?:adhere|conform|stick)s? to|be(?: in)?|are|in|with)"
# What may follow as an illustration: ": `feat:`, `fix:`, etc".
_EXAMPLES = (
    rf"(?:[:,]? (?:e\.g\.,? |like |such as )?(?:(?:{QUOTED}|feat|fix|chore|docs|refactor|test"
    rf"|etc)[:,./]* ?)+)?"
)
_IS_CONVENTIONAL = (
    rf"(?:(?:{MUST} )?{_FOLLOW} |(?:write |format )?{_MESSAGES}(?: format| style)?:? (?:{MUST} )?"
    rf"(?:{_FOLLOW} )?)?"
    rf"{_CONVENTIONAL}(?: (?:for|in) {_MESSAGES}| only| (?:is |are )?(?:required|enforced"
    rf"(?: by \S+)?))?{_EXAMPLES}"
)
_SUBJECT = (
    r"(?:(?:the|all|each|every|your) )?(?:commit (?:message )?(?:subject|title|summary|header)s?"
    r"(?: lines?)?"
    r"|(?:first|subject) lines? of (?:the |each |a )?commit(?: messages?)?)"
)
_LIMIT = (
    r"(?:(?P<below>under|below|(?:less|fewer|shorter) than|<)|to|at most|within|max(?:imum)?|<="
    r"|\u2264"
    r"|no (?:more|longer) than|not exceed) ?(?P<most>\d{1,3}) (?:characters|chars)(?: or (?:less"
    r"|fewer))?"
)
_TRAILER = (
    r"[`\"']?(co-authored-by|signed-off-by):?[`\"']?(?: (?:lines?|trailers?|footers?|tags?))?"
)
_COMMIT = r"(?:commit(?:ting)?|check(?:ing)? in|stage)"
_GIT = r"(?:git|version control|source control|the repo\w*|(?:the |your |any )?commits?)"
_KEPT_OUT = (
    rf"{NEVER} {_COMMIT}(?: or (?:push|{_COMMIT}))?:? (?:changes to )?(?P<what>.+?)(?: (?:to"
    rf"|into) {_GIT})?",
    rf"(?P<what>.+?) (?:{MUST_NOT} (?:be|get)|(?:is|are) never) (?:committed|checked in)"
    rf"(?: to {_GIT})?",
    rf"keep (?P<what>.+?) out of {_GIT}",
    rf"(?:(?:make sure|ensure) )?(?P<what>.+?) (?:never|{MUST_NOT}) ends? up in {_GIT}",
)
# A word that may make the whole list conditional, or say where and not what.
_QUALIFIES = (
    rf"{EXCEPT}|with\w*|if|unless|until|when|before|that|which|contain\w*|to|on|in|but|only"
)
_OWN_BRANCH = (
    rf"(?:{MUST} )?(?:(?:do (?:all |the |your )*)?work|commit|develop|start|make (?:all "
    rf"|your )*changes)"
    r"(?: only)? (?:on|in|to|from) (?:an? |your )?(?:(?:new|feature|separate|fresh|topic"
    r"|own) )+branch(?:es)?"
    r"|(?:use|create|make) (?:an? )?(?:(?:new|feature|separate|fresh|topic) )+branch(?:es)?"
    r"(?: first| before (?:making (?:any )?changes|starting(?: work)?)"
    r"| for (?:this|the|your|all|each|every)(?: (?:work|changes?|tasks?))?)?"
    r"|work on a branch"
)


def read_commits(clause: str, setting: Setting) -> list[Signal] | None:
    check = _message_form(clause, setting) or _own_branch(clause, setting)
    return [signal_for(check)] if check else _kept_out(clause, setting)


def _message_form(clause: str, setting: Setting) -> Check | None:
    # With an emoji or a ticket in front, it is some other form.
    if whole(_IS_CONVENTIONAL, clause) and not has("gitmoji|emoji|ticket|jira", setting.around):
        return CommitMessages(conventional=True)
    start = r"(?:(?:start|begin)s? with|be prefixed with)"
    found = whole(
        rf"(?:{_MESSAGES} (?:{MUST} )?{start}|(?:prefix|start|begin) {_MESSAGES} with) "
        rf"({QUOTED}|\[[\w-]+\]|[A-Z]+-\d+)",
        clause,
    )
    # `<type>:` and `ABC-123` stand for something else.
    if found and not re.search(r"[<{]|(?i:xxx|type|scope|ticket)|-123\b", found[1]):
        return CommitMessages(prefix=unquoted(found[1]))
    subject = _SUBJECT
    if has("commits?", setting.around):
        subject = rf"(?:{_SUBJECT}|(?:the )?(?:subject|first|summary)(?: lines?)?)"
    if found := whole(rf"(?:keep |limit )?{subject}:? (?:{MUST} )?(?:be |stay )?{_LIMIT}", clause):
        return CommitMessages(longest=max(int(found["most"]) - bool(found["below"]), 0))
    if found := whole(
        rf"{subject}:? (\d{{1,3}}) (?:characters|chars) (?:max\w*|or (?:less|fewer))", clause
    ):
        return CommitMessages(longest=int(found[1]))
    mention = (
        rf"{NEVER} (?:mention|(?:put|add|include|write)(?= [`\"']))"
        rf" ({QUOTED}|claude|copilot|codex|anthropic) (?:in|to) {_MESSAGES}"
    )
    if (found := whole(mention, clause)) and not re.search(r"[<\u2026]|\.\.", unquoted(found[1])):
        return CommitMessages(without=unquoted(found[1]))
    found = whole(
        rf"{NEVER}(?: add| include| use| put)?(?: an?y?)? {_TRAILER}(?: (?:in|to|on) {_MESSAGES})?",
        clause,
    )
    return CommitMessages(without=found[1]) if found else None


def _own_branch(clause: str, setting: Setting) -> Check | None:
    repository = setting.repository
    called = (
        r"(?:create|use|(?:work|do (?:this|it|the work)) on) (?:a |the )?(?:new )?branch "
        rf"(?:called |named )?({QUOTED}|\S+/\S+)"
    )
    if found := whole(called, clause):
        name = unquoted(found[1])
        return OnBranch(name) if whole(r"\w[\w./-]*", name) and not setting.background else None
    if not whole(_OWN_BRANCH, clause) or not (default := repository.default_branch):
        return None
    # On a branch already, "a new branch" may be that one or a further one.
    is_new = has("new|fresh|separate", clause) and repository.branch != default
    return None if is_new else OffBranch(default)


def _spelt_paths(item: str, setting: Setting) -> Paths:
    # Folders that git ignores are often not there yet.
    item = re.sub(r"`?\b(node_modules|__pycache__)\b/?`?", r"**/\1/**", item)
    # "Secrets/tokens" is no folder, and "config" may mean any configuration.
    if not re.search(r"[`.*]|/(?!\w)|lock", item) or not whole(PATHS, item):
        return ()
    return named_paths(item, setting.repository) or ()


def _kept_out(clause: str, setting: Setting) -> list[Signal] | None:
    for found in filter(None, (whole(pattern, clause) for pattern in _KEPT_OUT)):
        items = re.split(
            AND, re.sub(r"(?i),? (?:e\.g\.?,?|like|such as|including) ", ", ", found["what"])
        )
        named = [_spelt_paths(item, setting) for item in items]
        others = [item for item, paths in zip(items, named, strict=True) if not paths]
        # A longer item may be a clause of its own, as in "never commit keys, use `.env`".
        if not any(named) or any(
            has(f"{_QUALIFIES}|\\S*[./`]\\S*|{NEVER}", o) or o.count(" ") > 2 for o in others
        ):
            continue
        signals = [signal_for(NeverCommitted(tuple(path for paths in named for path in paths)))]
        if others:
            reason = "only the named files are checked, and not what other files hold"
            signals.append(Signal(Kind.IRREVERSIBILITY, Velocity.SPLIT, reason=reason))
        return signals
    return None
