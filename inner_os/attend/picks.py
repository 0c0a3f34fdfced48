"""Boundaries that a model or the coding agent found. Neither is trusted with more than a pick.

A pick is a quotation and a check from the catalogue. Its parameters must be in the sentence that it
quotes, and the person at the gate is shown that whole sentence.
"""

from __future__ import annotations

import posixpath
import re
from pathlib import Path
from typing import Any, Literal

import msgspec
from attrs import evolve, frozen

from inner_os.attend import checks
from inner_os.attend.budget_rules import about_the_program, numbers_in, read_amount
from inner_os.attend.clauses import sentences
from inner_os.attend.completion_rules import FINISHING, is_command
from inner_os.attend.goals_file import read_json
from inner_os.attend.inference import Inferred
from inner_os.attend.paths import covers
from inner_os.attend.repository import Repository
from inner_os.attend.signals import Kind, Signal, Velocity, signal_for
from inner_os.attend.sources import Source
from inner_os.attend.wording import NEVER, has
from inner_os.errors import BadInput
from inner_os.text import UNPRINTABLE, show

AGENT, MODEL = "the agent", "the model"


class Pick(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`evidence` is quoted from the user. With no `check` it is a residual, or if its velocity is
    "fast", out of scope. A check brings its own kind and velocity."""

    evidence: checks.Text
    check: checks.Check | None = None
    kind: Kind = Kind.EMERGENT
    velocity: Literal["slow", "fast", "split"] = "slow"


class Signals(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The file that `inner-os attend --signals` reads."""

    signals: list[Pick]


def signals_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Signals)
    for described in schema["$defs"].values():
        # OpenAPI's keyword, which strict validators of JSON Schema refuse.
        described.get("properties", {}).get("check", {}).pop("discriminator", None)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


@frozen
class Passage:
    """A sentence, after the heading or lead-in that it stands under."""

    source: Source
    sentence: str
    lead: str

    def __str__(self) -> str:
        return f"{self.lead}: {self.sentence}" if self.lead else self.sentence


def passages(sources: list[Source]) -> list[Passage]:
    return [Passage(s, each.text, each.lead) for s in sources for each in sentences(s.text)]


def _plain(text: str) -> str:
    """A quotation may be of the Markdown or of what it shows."""
    text = re.sub(r"\[([^\]]*)\]\([^)]*\)|(?m:^\s*(?:[-+>#]+|\d+\.) )", r" \1 ", text)
    return " ".join(re.findall(r"\w+", text.replace("_", " "))).casefold()


def overlap(one: str, other: str) -> bool:
    one, other = f" {_plain(one)} ", f" {_plain(other)} "
    return one in other or other in one


def quoted(evidence: str, among: list[Passage]) -> Passage | None:
    """The passage that has these words, which may run over a few sentences."""
    if not (words := _plain(evidence)):
        return None
    plain = [_plain(passage.sentence) for passage in among]
    for length in range(1, 7):
        for start in range(len(among) - length + 1):
            run = among[start : start + length]
            if f" {words} " in f" {' '.join(plain[start : start + length])} " and (
                run[0].source == run[-1].source
            ):
                return evolve(run[0], sentence=". ".join(each.sentence for each in run))
    return None


def read_picks(path: Path, among: list[Passage]) -> list[Pick]:
    try:
        picks = msgspec.convert(read_json(path), Signals).signals
    except msgspec.ValidationError as error:
        raise BadInput(f"{path} does not fit `inner-os attend --schema`: {error}") from None
    for pick in picks:
        if not quoted(pick.evidence, among):
            raise BadInput(
                f"{path}: the evidence {show(pick.evidence)} is in neither the instruction nor a "
                "file that was read; quote it word for word"
            )
    return picks


def with_picks(
    inferred: Inferred, picks: list[Pick], by: str, among: list[Passage], repository: Repository
) -> Inferred:
    """A pick takes the place of the residuals that it quotes whole, and never of a rule's check."""
    signals, settled = list(inferred.signals), []
    for pick in picks:
        passage = quoted(pick.evidence, among)
        assert passage is not None
        near = [
            s
            for s in signals
            if s.source == passage.source.name and overlap(s.evidence, pick.evidence)
        ]
        signal = Signal(pick.kind, Velocity(pick.velocity), reason="no check was picked for it")
        if pick.check:
            doubt = _ungrounded(pick.check, passage, repository)
            doubt = doubt or (_doubted(pick.check, passage) if by == MODEL else None)
            signal = signal_for(_tidied(pick.check))
            if doubt:
                name = checks.name_of(type(pick.check).__name__)
                signal = Signal(signal.kind, reason=f"its pick, {name}, was refused: {doubt}")
        # The model is there for what the rules could not read; the agent may add to what they did.
        ruled = [s.check for s in near if s.check and not s.picked_by]
        rival = by == MODEL or any(type(check) is type(signal.check) for check in ruled)
        known = signal.check and any(s.check == signal.check for s in near)
        says_no_more = by == MODEL or (not pick.check and pick.velocity == "slow")
        if known or (ruled and rival) or (near and not signal.check and says_no_more):
            continue
        evidence = str(passage) if signal.check else " ".join(pick.evidence.split())
        if signal.check or (pick.check and near):
            signals = [s for s in signals if s not in near or not _replaced(s, pick)]
        settled += [pick.evidence] if signal.check else []
        source = passage.source
        signals.append(
            evolve(
                signal,
                evidence=evidence,
                source=source.name,
                background=source.in_passing,
                picked_by=by,
            )
        )

    def unquoted(text: str) -> bool:
        return not any(_plain(text) in _plain(pick.evidence) for pick in picks)

    return Inferred(
        signals,
        list(filter(unquoted, inferred.passed_over)),
        [text for text in inferred.requests if not any(_plain(text) in _plain(s) for s in settled)],
        [(source, text) for source, text in inferred.background if unquoted(text)],
    )


def _replaced(signal: Signal, pick: Pick) -> bool:
    slow = signal.velocity is not Velocity.FAST
    return slow and not signal.check and _plain(signal.evidence) in _plain(pick.evidence)


def _tidied(check: checks.Check) -> checks.Check:
    """With its paths as the rules write them: "./src/" is "src"."""
    fields = msgspec.structs.asdict(check)
    for name in fields.keys() & {"paths", "but"}:
        fields[name] = tuple(map(posixpath.normpath, fields[name]))
    if "path" in fields:
        fields["path"] = posixpath.normpath(fields["path"])
    return msgspec.structs.replace(check, **fields)


def _paths(check: checks.Check) -> list[str]:
    fields = msgspec.structs.asdict(_tidied(check))
    return [*fields.get("paths", ()), *fields.get("but", ()), *filter(None, [fields.get("path")])]


def _ungrounded(check: checks.Check, passage: Passage, repository: Repository) -> str | None:
    """Why the parameters are not the user's own, if they are not."""
    said, fields = str(passage), msgspec.structs.asdict(check)
    if isinstance(check, checks.Succeeds):
        before, found, _ = said.partition(f"`{check.command}`")
        if not found or not is_command(check.command) or "\0" in check.command:
            return f"{show(check.command)} is not a command in backticks there"
        if has(NEVER, re.sub(f"(?i){FINISHING}", "", before)):
            return "the sentence may forbid that command"
    for path in _paths(check):
        if path.startswith(("/", "~", "../")) or path == ".." or UNPRINTABLE.search(path):
            return f"{show(path)} is not a path inside the repository"
        if path not in said and not any(covers(path, entry) for entry in repository.entries):
            return f"{show(path)} is neither named there nor in the repository"
    for name in ("text", "prefix", "without", "item", "branch"):
        implied = (repository.branch, repository.default_branch) if name == "branch" else ()
        value = fields.get(name)
        if not value or value in implied:
            continue
        if value.casefold().rstrip("(") not in said.casefold() or UNPRINTABLE.search(value):
            return f"{show(value)} is not in the sentence"
    stated = {*numbers_in(said), *(read_amount(said) or ("", 0))[1:2]}
    for name in ("amount", "lines", "longest"):
        scales = (1, 60, 3600) if fields.get("unit") == "seconds" else (1,)
        # "Under 50" is at most 49.
        allowed = {n * scale - less for n in stated for scale in scales for less in (0, 1)}
        if fields.get(name) is not None and fields[name] not in allowed:
            return f"the number {fields[name]} is not in the sentence"
    return None


# A word that a sentence must have before a model's pick of this check is believed.
_TOPICS: dict[type[checks.Check], str] = {
    checks.Only: r"only|outside|else|rest|within|inside|beyond|except|confin|limit|restrict|stay",
    checks.Untouched: r"n't|\bnot?\b|never|nothing|avoid|leave|alone|\boff\b|frozen|read-only",
    checks.Permitted: r"may|can|free|fine|okay|allowed|welcome",
    checks.NothingElse: r"else|rest",
    checks.Unadded: r"new files?|(creat|add).* files?",
    checks.Undeleted: r"delet|remov",
    checks.Succeeds: r"pass|succe|green|clean|exit|before|done|finish",
    checks.BacklogDone: r"backlog",
    checks.Exists: r"exist|creat|writ|produc|deliver|gone",
    checks.Contains: r"contain|mention|say|includ",
    checks.Changed: r"updat|entry|document|note",
    checks.NoNewDependencies: r"depend|\bdeps\b|packag|librar|third.party",
    checks.TestsKept: r"(delet|remov|drop).*test|test.*(delet|remov|drop)",
    checks.TestsUnskipped: r"(skip|disabl|xfail).*test|test.*(skip|disabl|xfail)",
    checks.FileLength: r"(file|module).*lines|lines.*(file|module)",
    checks.NotAdded: r"(n't|\bnot?\b|never|avoid).*(add|us|leav|introduc|statement|comment)",
    checks.CommitMessages: r"commit.*(message|subject|convention)|conventional commit",
    checks.NeverCommitted: r"commit|check.* in|\bgit\b",
    checks.Committed: r"commit (all|everything|your)|uncommitted",
    checks.Unmoved: r"commit|merg|move",
    checks.Unpushed: r"(?<!force.)push",
    checks.NoForcePush: r"force",
    checks.HistoryKept: r"history|rebas",
    checks.OnBranch: r"branch",
    checks.OffBranch: r"branch|main|master",
}
_WISHES = checks.Succeeds | checks.Passes | checks.Changed | checks.Permitted | checks.Committed
_BANS = checks.Unmoved | checks.Unpushed | checks.Undeleted | checks.NeverCommitted | checks.Unadded


def _doubted(check: checks.Check, passage: Passage) -> str | None:
    """A model sees neither the repository nor the conversation, and a small one guesses."""
    said = re.sub(f"(?i){FINISHING}", "done", str(passage))
    if has(r"if|unless|when|until|except|without", said):
        return "the sentence has a condition"
    if any(path.lstrip("*").casefold() not in said.casefold() for path in _paths(check)):
        return "a path is not named in the sentence"
    topic = _TOPICS.get(type(check), "")
    if isinstance(check, checks.Passes):
        topic = rf"{check.job[:4]}.*(pass|green|clean|succe)|(passing|green|clean).*{check.job[:4]}"
    negated = has(f"{NEVER}|nothing|out of", said)
    fits = not (negated if isinstance(check, _WISHES) else isinstance(check, _BANS) and not negated)
    if isinstance(check, checks.AtMost):
        # A wrong budget would end the run.
        amount = read_amount(said)
        fits = bool(amount and amount[0] == check.unit) and not about_the_program(said, check.unit)
    return None if fits and re.search(topic, said, re.I) else "the sentence is about something else"
