#!/usr/bin/env python3
"""Check an Inner OS export or receipt against a checkpoint, with the standard library alone.

    python3 verify_export.py EXPORT.jsonl CHECKPOINT.json
    python3 verify_export.py RECEIPT.json [CHECKPOINT.json]

It follows "Hashes", "Checkpoints", "Exports" and "Receipts" in docs/format.md. It shows that the
events are those that the checkpoint covers. It checks no signature, and not that the events obey
the rules. The exit code is 0 if all holds, 1 if not, and 2 if a file cannot be read.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from decimal import Decimal
from hashlib import sha256
from typing import Any

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, ArithmeticError)
UNCHECKED = "its signature was not checked; `inner-os verify --signer` does that"
PLACE = {"position": int, "stream": str, "sequence": int, "kind": str, "hash": str, "path": list}


class Failed(Exception):
    pass


def merkle_root(leaves: list[bytes]) -> bytes:
    """RFC 6962, section 2.1."""
    if len(leaves) < 2:
        return sha256(b"\0" + leaves[0] if leaves else b"").digest()
    split = 1 << ((len(leaves) - 1).bit_length() - 1)
    return sha256(b"\1" + merkle_root(leaves[:split]) + merkle_root(leaves[split:])).digest()


def root_from(leaf: bytes, index: int, size: int, path: list[bytes]) -> bytes:
    """RFC 6962, section 2.1.1, read backwards: the last hash of a path is nearest the root."""
    if size == 1:
        return b"" if path else sha256(b"\0" + leaf).digest()
    split = 1 << ((size - 1).bit_length() - 1)
    if index < split:
        return sha256(b"\1" + root_from(leaf, index, split, path[:-1]) + path[-1]).digest()
    below = root_from(leaf, index - split, size - split, path[:-1])
    return sha256(b"\1" + path[-1] + below).digest()


def demand(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failed(otherwise)


def hash_of(record: Any, previous: bytes) -> bytes:
    place = "{position}\n{stream}\n{sequence}\n{kind}\n".format(**record)
    digest = sha256(previous + (place + record["body"]).encode()).digest()
    matches = digest.hex() == record["hash"] and place.count("\n") == 4
    demand(matches, f"event {record['position']} does not match its hash")
    return digest


def lines_of(path: str) -> Iterator[str]:
    with open(path, "rb") as raw:
        # PowerShell saves redirected output as UTF-16.
        encoding = "utf-16" if raw.read(2) in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    with open(path, encoding=encoding, errors="replace") as file:
        yield from (line for line in file if line.strip())


def event_hashes(records: Iterator[Any]) -> list[bytes]:
    """Each event's hash, worked out again, if the export agrees with itself."""
    hashes: list[bytes] = []
    streams: dict[str, tuple[int, bytes]] = {}
    try:
        header: Any = next(records, {})
        if header.get("inner_os_export") not in (1, 2):
            raise Failed("it is not an export of format 1 or 2")
        for record in records:
            if "pseudonym" in record and not hashes:
                continue
            if "root" in record:
                if (record["size"], record["root"]) != (len(hashes), merkle_root(hashes).hex()):
                    raise Failed("the events are not those that the closing line covers")
                for _ in records:
                    raise Failed("something follows the closing line")
                return hashes
            position, stream = len(hashes) + 1, record["stream"]
            sequence, previous = streams.get(stream, (1, bytes(32)))
            if (record["position"], record["sequence"]) != (position, sequence):
                raise Failed(f"event {position} is missing or out of place")
            digest = hash_of(record, previous)
            hashes.append(digest)
            streams[stream] = sequence + 1, digest
    except MALFORMED:
        raise Failed(f"event {len(hashes) + 1} cannot be read") from None
    raise Failed(f"the export is cut short after event {len(hashes)}")


def parsed(text: str | bytes) -> Any:
    """In a form whose `repr` is the same only for the same keys, types and digits."""

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        demand(len(dict(pairs)) == len(pairs), "a key is given twice")
        return dict(sorted(pairs))

    return json.loads(text, parse_float=Decimal, object_pairs_hook=mapping)


def unhexed(text: str) -> bytes:
    demand(len(text) == 64 and bytes.fromhex(text).hex() == text, "a hash cannot be read")
    return bytes.fromhex(text)


def check_proofs(events: list[Any], size: int, root: bytes) -> None:
    """Each event is in the journal, and follows the one before it in its stream."""
    heads: dict[str, tuple[int, bytes]] = {}
    last = 0
    for each in events:
        types = PLACE | ({"body": str, "event": dict} if "body" in each else {})
        demand({k: type(v) for k, v in each.items()} == types, "an event cannot be read")
        it, (sequence, previous) = f"event {each['position']}", heads.get(each["stream"], (1, b""))
        in_order = last < each["position"] <= size and each["sequence"] == sequence
        demand(in_order, f"{it} is out of place, or one before it is missing")
        digest, last = unhexed(each["hash"]), each["position"]
        if "body" in each:
            hash_of(each, previous or bytes(32))
            demand(repr(each["event"]) == repr(parsed(each["body"])), f"{it} belies its body")
        else:
            demand((each["kind"], sequence) == ("proposed", 1), f"{it} has no body")
        path = [unhexed(node) for node in each["path"]]
        demand(root_from(digest, last - 1, size, path) == root, f"{it} is not under the root")
        heads[each["stream"]] = sequence + 1, digest


def check_streams(events: list[Any], stream: str) -> None:
    """Each stream is the instance's own, and none is missing that its events depend on."""
    first: dict[str, Any] = {}
    approved, made = set(), {}
    for each in events:
        event = each.get("event", {})
        first.setdefault(each["stream"], each.get("event"))
        if each["kind"] == "approved" and event["status"] == "approved":
            approved.add(each["stream"])
        elif each["stream"] == stream and "proposal" in event and "caused_by" not in event:
            made[name := f"proposal/{event['proposal']}"] = event
            demand(name in approved, f"the approval of event {each['position']} is left out")
    key, owner, machine = "target", stream, stream.partition("/")[0]
    if stream.startswith("person:"):
        key, owner, machine = stream.split(":")
    demand(first.pop(f"definition:{machine}", None), "its machine's definition is left out")
    demand(first, "it has no event of its instance")
    for name, event in first.items():
        if event is None:
            is_own = made.get(name, {}).get("sent")
        else:
            is_own = event.get(key) == owner if name.startswith("proposal/") else name == stream
        demand(is_own, f"the stream {name!a} is not about its instance")


def check_receipt(content: bytes, kept: tuple[int, bytes] | None) -> str:
    try:
        receipt = parsed(content)
        keys = ["checkpoint", "digest", "events", "inner_os_receipt", "stream"]
        is_receipt = list(receipt) == keys and repr(receipt["inner_os_receipt"]) == "1"
        demand(is_receipt, "it is neither an export nor a receipt of format 1")
        events, own = receipt["events"], receipt["checkpoint"]
        signature = own.pop("signature", {"public_key": "", "value": ""})
        is_plain = [*own, *signature] == ["root", "size", "public_key", "value"]
        demand(is_plain and type(own["size"]) is int, "its checkpoint cannot be read")
        size, root = own["size"], unhexed(own["root"])
        demand(kept in (None, (size, root)), f"it is under another checkpoint, of {size} events")
        check_proofs(events, size, root)
        check_streams(events, receipt["stream"])
        listed = " ".join([str(size), *(each["hash"] for each in events)])
        is_whole = sha256(listed.encode()).hexdigest() == receipt["digest"]
        demand(is_whole, "events were added or taken out since it was written")
    except MALFORMED:
        raise Failed("it is neither an export nor a receipt, or is damaged") from None
    said = [f"{len(events)} events of {receipt['stream']!a} are under the root {root.hex()}"]
    said += (f"event {each['position']} is withheld" for each in events if "body" not in each)
    said += ["compare that root with a checkpoint that you trust"] * (kept is None)
    return "\n".join(said + [UNCHECKED] * bool(signature["value"]))


def check_export(path: str, kept: tuple[int, bytes] | None) -> str:
    if kept is None:
        raise OSError("an export needs a checkpoint")
    hashes, (size, root) = event_hashes(map(json.loads, lines_of(path))), kept
    if len(hashes) < size:
        raise Failed(f"the events end at {len(hashes)}, but the checkpoint covers {size}")
    if merkle_root(hashes[:size]) != root:
        raise Failed(f"events 1 to {size} are not those that the checkpoint covers")
    return f"the checkpoint covers the first {size} of {len(hashes)} events"


def is_export(path: str) -> bool:
    try:
        return "inner_os_export" in json.loads(next(lines_of(path), ""))
    except MALFORMED:
        return False


def main(path: str, checkpoint: str | None = None) -> int:
    try:
        given, kept = {}, None
        if checkpoint is not None:
            given = json.loads("".join(lines_of(checkpoint)))
            kept = range(given["size"] + 1)[-1], bytes.fromhex(given["root"])
        if is_export(path):
            said = check_export(path, kept)
        else:
            with open(path, "rb") as file:
                said = check_receipt(file.read(), kept)
    except Failed as failure:
        print(f"failed: {failure}")
        return 1
    except (OSError, *MALFORMED) as error:
        why = error if isinstance(error, OSError) else f"{checkpoint} is not a checkpoint"
        print(f"error: {why}", file=sys.stderr)
        return 2
    print(f"ok: {said}")
    if "signature" in given and UNCHECKED not in said:
        print(UNCHECKED)
    return 0


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    sys.exit(main(*sys.argv[1:]))
