"""One instance's history, with proof that it is in the journal (docs/format.md, "Receipts")."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from attrs import asdict, frozen
from msgspec import UNSET, Meta, Struct, UnsetType

from inner_os import events
from inner_os.audit.chain import Progress, sound_rows
from inner_os.audit.checkpoints import Checkpoint, Signature, inclusion_paths, root_from
from inner_os.audit.output import saving
from inner_os.audit.verify import Problem, Verification, signature_problems
from inner_os.decider.staleness import chain_of
from inner_os.errors import BadInput, NotFound
from inner_os.events import streams
from inner_os.events.codec import NO_HASH, Record, Row, event_hash
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.session import Session
from inner_os.machine.arguments import without_repeated_keys
from inner_os.machine.values import Fields
from inner_os.text import UNPRINTABLE, counted, show

_Hash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
_SEALED = "the events are personal, so they stay encrypted: only their number and times show"
_WITHHELD = "the request names other instances, so only its hash is given"
_UNANCHORED = "it agrees with its own checkpoint; compare that with one that you trust"


class _Part(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """A key that nothing checks could say anything to a reader, so there is none."""


class _Entry(_Part, kw_only=True):
    """`event` is `body`, parsed for a reader. A request that is withheld has neither."""

    position: int
    stream: str
    sequence: int
    kind: str
    event: Fields | UnsetType = UNSET
    body: str | UnsetType = UNSET
    hash: _Hash
    path: list[_Hash]


class _Signature(_Part):
    public_key: str
    value: str


class _Checkpoint(_Part):
    size: int
    root: _Hash
    signature: _Signature | None = None


class _Document(_Part):
    inner_os_receipt: Literal[1]
    stream: str
    checkpoint: _Checkpoint
    events: list[_Entry]
    digest: _Hash


@frozen
class Receipt:
    """`size` and `root` are its checkpoint's. `warnings` say what it leaves out, and why."""

    stream: str
    events: int
    size: int
    root: str
    warnings: list[str]


def _digest(size: int, entries: Iterable[_Entry]) -> str:
    return sha256(" ".join([str(size), *(each.hash for each in entries)]).encode()).hexdigest()


def receipt(
    journal: Journal,
    stream: str,
    path: str | os.PathLike[str],
    *,
    checkpoint: Checkpoint | None = None,
    progress: Progress | None = None,
) -> Receipt:
    """Write an instance's events up to a checkpoint, by default the present one."""
    machine = streams.checked_machine_of(stream)
    if not streams.is_instance(stream):
        raise BadInput(f"a receipt is of an instance, such as expense/42, not of {show(stream)}")
    leaves, rows = bytearray(), list[Row]()
    with engine_of(journal).read() as session:
        session.machine(machine)
        size = checkpoint.size if checkpoint else session.db.last_position()
        shown, warnings = _chosen(session, stream, size)
        stored = session.projections.state.stored_name(stream) or stream
        for row in sound_rows(session.db, progress):
            if row[0] <= size:
                leaves += row[5]
            if row[0] in shown:
                rows.append(row)
    root, paths = inclusion_paths(leaves, [row[0] - 1 for row in rows])
    if checkpoint and (len(leaves), root) != (32 * size, checkpoint.root):
        raise BadInput("the checkpoint is not of this journal; `verify --checkpoint` says why")
    for problem in signature_problems(checkpoint, None):
        raise BadInput(problem.problem)

    entries = [_entry(row, each, shown[row[0]]) for row, each in zip(rows, paths, strict=True)]
    kept = asdict(checkpoint or Checkpoint(size, root), filter=lambda key, _: key.name != "path")
    under = msgspec.convert(kept, _Checkpoint)
    document = _Document(1, stored, under, entries, _digest(size, entries))
    lines = json.dumps(msgspec.to_builtins(document), indent=2, ensure_ascii=False).split("\n")
    with saving(path, journal, mode=0o600) as file:
        for line in lines:
            safe = UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)
            file.write(f"{safe}\n".encode())
    return Receipt(stream, len(entries), size, root, warnings)


def _entry(row: Row, path: list[str], is_shown: bool) -> _Entry:
    position, stream, sequence, kind, body, digest = row
    entry = _Entry(
        position=position, stream=stream, sequence=sequence, kind=kind, hash=digest.hex(), path=path
    )
    if is_shown:
        entry.event, entry.body = json.loads(body), body.decode()
    return entry


def _chosen(session: Session, stream: str, size: int) -> tuple[dict[int, bool], list[str]]:
    """The positions that go in, each with whether its body does, and what that leaves out."""
    own = list(session.records(stream))
    proposals = [list(session.records(row.stream)) for row in session.proposals_on(stream)]
    everything = [record for records in (own, *proposals) for record in records]
    if not everything:
        raise NotFound(f"there is no instance {stream}: no command has been applied to it")
    shown = {record.position: True for record in everything if record.position <= size}
    warnings = [_SEALED] if everything[0].person else []
    if later := len(everything) - len(shown):
        warnings.append(f"left out, as newer than the checkpoint: {counted(later, 'event')}")
    made = {getattr(record.event, "proposal", None) for record in own if record.position <= size}
    for records in proposals:
        if records[0].position <= size and _names_others(records[0], stream):
            # Only the change that it led to can tie a withheld request to this instance.
            if streams.proposal_id(name := records[0].stream) in made:
                shown[records[0].position] = False
                warnings.append(f"{name}: {_WITHHELD}")
            else:
                for record in records:
                    shown.pop(record.position, None)
                warnings.append(f"{name} is left out: it names other instances, and was not made")
    if not shown:
        raise BadInput(f"a receipt of {stream} would be empty; {'; '.join(warnings)}")
    definitions = session.records(streams.DEFINITION + streams.machine_of(stream))
    return shown | {each.position: True for each in definitions if each.position <= size}, warnings


def _names_others(opening: Record, stream: str) -> bool:
    asked = opening.event
    if opening.person or not isinstance(asked, events.Proposed):
        return False
    return any(terms["to"] != stream for terms in chain_of(asked))


def verify_receipt(
    path: str | os.PathLike[str], *, checkpoint: Checkpoint | None = None, signer: str | None = None
) -> Verification:
    """Check a receipt with no journal. Only a `checkpoint` or a `signer` says whose it is."""
    try:
        content = Path(path).read_bytes()
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", error)
        raise BadInput(f"cannot read {os.fspath(path)}: {why}") from None
    try:
        document = msgspec.convert(_parsed(content), _Document)
    except (ValueError, ArithmeticError, RecursionError) as error:
        why = f"it is not a receipt, or is damaged ({show(str(error), 200)[1:-1]})"
        return Verification(False, 0, [Problem(0, why)])
    entries, (size, root, signed) = document.events, msgspec.structs.astuple(document.checkpoint)
    own = Checkpoint(size, root, signed and Signature(signed.public_key, signed.value))

    problems = list(_unproved(document)) or list(_out_of_place(document))
    if not problems and document.digest != _digest(size, entries):
        problems.append(Problem(0, "events were added or taken out since it was written"))
    if checkpoint and (checkpoint.size, checkpoint.root) != (size, root):
        other = f"it is under another checkpoint, of {counted(size, 'event')}; ask for a receipt"
        problems.append(Problem(0, f"{other} made with --checkpoint and yours"))
    # The signer may have signed either copy.
    copies = [own, checkpoint] if checkpoint and checkpoint != own else [own]
    problems += (problem for each in copies for problem in signature_problems(each, None))
    if signer is not None and all(found := [signature_problems(c, signer) for c in copies]):
        problems.append(found[0][-1])

    warnings = [Problem(each.position, _WITHHELD) for each in entries if each.body is UNSET]
    warnings += [Problem(0, _SEALED)] * document.stream.startswith(streams.PERSON)
    warnings += [Problem(0, _UNANCHORED)] * (checkpoint is None and signer is None)
    return Verification(not problems, len(entries), problems, [] if problems else warnings)


def _parsed(text: str | bytes) -> Any:
    """In a form whose `repr` is the same only for the same keys, types and digits."""
    return json.loads(
        text,
        parse_float=Decimal,
        object_pairs_hook=lambda pairs: dict(sorted(without_repeated_keys(pairs).items())),
    )


def _unproved(document: _Document) -> Iterator[Problem]:
    heads: dict[str, tuple[int, bytes]] = {}
    last, size = 0, document.checkpoint.size
    for entry in document.events:
        position, digest = entry.position, bytes.fromhex(entry.hash)
        due, previous = heads.get(entry.stream, (1, NO_HASH))
        if position <= last:
            yield Problem(position, "it is out of order")
        elif entry.sequence != due:
            name = show(entry.stream)
            yield Problem(position, f"it is number {entry.sequence} of {name}, where {due} is due")
        elif fault := _why_not_its_hash(entry, previous):
            yield Problem(position, fault)
        elif root_from(digest, position - 1, size, entry.path) != document.checkpoint.root:
            yield Problem(position, "its path does not lead to the checkpoint's root")
        heads[entry.stream], last = (entry.sequence + 1, digest), position


def _why_not_its_hash(entry: _Entry, previous: bytes) -> str | None:
    if entry.body is UNSET:
        is_request = entry.event is UNSET and (entry.kind, entry.sequence) == ("proposed", 1)
        return None if is_request else "its body is missing"
    try:
        place = entry.position, entry.stream, entry.sequence, entry.kind
        is_hashed = event_hash(previous, *place, entry.body.encode()).hex() == entry.hash
        if not is_hashed or "\n" in entry.stream + entry.kind:
            return "its hash does not match: it was changed"
        if entry.event is UNSET or repr(entry.event) != repr(_parsed(entry.body)):
            return "what it shows is not what its body says"
    except (ValueError, ArithmeticError, RecursionError):
        return "its body cannot be read"
    return None


def _out_of_place(document: _Document) -> Iterator[Problem]:
    """Each stream is the instance's own, and none is missing that its events depend on."""
    stream, first = document.stream, dict[str, _Entry]()
    approved, made = set(), {}
    for entry in document.events:
        first.setdefault(entry.stream, entry)
        event = entry.event or {}
        if entry.kind == "approved" and event.get("status") == "approved":
            approved.add(entry.stream)
        # A sent command names its sender's proposal.
        elif entry.stream == stream and "proposal" in event and "caused_by" not in event:
            made[name := f"{streams.PROPOSAL}{event['proposal']}"] = event
            if name not in approved:
                yield Problem(entry.position, "the approval that it names is left out")

    pseudonym, machine = None, streams.machine_of(stream)
    if stream.startswith(streams.PERSON):
        pseudonym, _, machine = stream.removeprefix(streams.PERSON).partition(":")
    if first.pop(streams.DEFINITION + machine, None) is None:
        yield Problem(0, "its machine's definition is left out")
    if not first or not (pseudonym or streams.is_instance(stream)):
        yield Problem(0, f"it has no event of an instance {show(stream)}")
    for name, entry in first.items():
        if entry.event is UNSET:
            is_own = name in approved and bool(made.get(name, {}).get("sent"))
        elif name.startswith(streams.PROPOSAL):
            is_own = entry.event.get("person" if pseudonym else "target") == (pseudonym or stream)
        else:
            is_own = name == stream
        if not is_own:
            yield Problem(entry.position, f"it is not about {show(stream)}")
