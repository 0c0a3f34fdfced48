#!/usr/bin/env python3
"""Check an Inner OS export against a checkpoint, with the standard library alone.

    python3 verify_export.py EXPORT.jsonl CHECKPOINT.json

It follows "Hashes", "Checkpoints" and "Exports" in docs/format.md. It shows that the events are
those that the checkpoint covers. It checks no signature, and not that the events obey the rules.
The exit code is 0 if all holds, 1 if not, and 2 if a file cannot be read.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Failed(Exception):
    pass


def merkle_root(leaves: list[bytes]) -> bytes:
    """RFC 6962, section 2.1."""
    if len(leaves) < 2:
        return sha256(b"\0" + leaves[0] if leaves else b"").digest()
    split = 1 << ((len(leaves) - 1).bit_length() - 1)
    return sha256(b"\1" + merkle_root(leaves[:split]) + merkle_root(leaves[split:])).digest()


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
        if header.get("inner_os_export") != 1:
            raise Failed("it is not an export of format 1")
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
            content = f"{position}\n{stream}\n{sequence}\n{record['kind']}\n" + record["body"]
            digest = sha256(previous + content.encode()).digest()
            if digest.hex() != record["hash"] or "\n" in stream + record["kind"]:
                raise Failed(f"event {position} does not match its hash")
            hashes.append(digest)
            streams[stream] = sequence + 1, digest
    except MALFORMED:
        raise Failed(f"event {len(hashes) + 1} cannot be read") from None
    raise Failed(f"the export is cut short after event {len(hashes)}")


def main(export: str, checkpoint: str) -> int:
    try:
        kept = json.loads("".join(lines_of(checkpoint)))
        size, root = range(kept["size"] + 1)[-1], bytes.fromhex(kept["root"])
        hashes = event_hashes(map(json.loads, lines_of(export)))
        if len(hashes) < size:
            raise Failed(f"the events end at {len(hashes)}, but the checkpoint covers {size}")
        if merkle_root(hashes[:size]) != root:
            raise Failed(f"events 1 to {size} are not those that the checkpoint covers")
    except Failed as failure:
        print(f"failed: {failure}")
        return 1
    except (OSError, *MALFORMED) as error:
        why = error if isinstance(error, OSError) else f"{checkpoint} is not a checkpoint"
        print(f"error: {why}", file=sys.stderr)
        return 2
    print(f"ok: the checkpoint covers the first {size} of {len(hashes)} events")
    if "signature" in kept:
        print("its signature was not checked; `inner-os verify --signer` does that")
    return 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    sys.exit(main(sys.argv[1], sys.argv[2]))
