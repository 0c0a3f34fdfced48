"""A commitment to the whole history so far, to keep elsewhere (docs/format.md, "Checkpoints")."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import msgspec
from attrs import evolve, field, frozen

from inner_os.audit.chain import Progress, sound_rows
from inner_os.documents import read_document
from inner_os.errors import BadInput
from inner_os.journal.journal import Journal, engine_of
from inner_os.journal.signing import SigningKey, is_signed_by, plain_public_key
from inner_os.machine.arguments import without_repeated_keys


@frozen
class Signature:
    public_key: str
    value: str


@frozen
class Checkpoint:
    """`root` is the Merkle root, in hex, of the hashes of the first `size` events.

    `path` leads from the last of them to the root. It spares `only_new` hashing all the others.
    """

    size: int
    root: str
    signature: Signature | None = None
    path: tuple[str, ...] | None = field(default=None, eq=False, repr=False)

    def signer(self) -> str | None:
        """The public key that signed it, if it has a signature and that is valid."""
        signature = self.signature
        if signature and is_signed_by(signature.public_key, _message(self), signature.value):
            return plain_public_key(signature.public_key)
        return None


class MerkleTree:
    """The Merkle tree hash of RFC 6962, section 2.1, taken one leaf at a time."""

    def __init__(self) -> None:
        self.size = 0
        # The roots of the complete subtrees, largest first: one for each set bit of the size.
        self._peaks: list[bytes] = []

    def add(self, leaf: bytes) -> None:
        node, carry = sha256(b"\0" + leaf).digest(), self.size
        while carry & 1:
            node = sha256(b"\1" + self._peaks.pop() + node).digest()
            carry >>= 1
        self._peaks.append(node)
        self.size += 1

    def next_path(self) -> tuple[str, ...]:
        """The audit path that the next leaf will have, while it is the last."""
        return tuple(peak.hex() for peak in reversed(self._peaks))

    def root(self) -> str:
        *larger, node = self._peaks or [sha256().digest()]
        for peak in reversed(larger):
            node = sha256(b"\1" + peak + node).digest()
        return node.hex()


def inclusion_paths(leaves: bytearray, indexes: Sequence[int]) -> tuple[str, list[list[str]]]:
    """The root of 32-byte leaves, and the audit path (RFC 6962, 2.1.1) of some, counted from 0."""
    paths: list[list[str]] = [[] for _ in indexes]
    level, depth = _hashed(b"\0", leaves, 32), 0
    while len(level) > 32:
        for index, path in zip(indexes, paths, strict=True):
            start = 32 * (index >> depth ^ 1)
            path += filter(None, [level[start : start + 32].hex()])
        # A node without a sibling moves up as it is.
        level, depth = _hashed(b"\1", level, 64) + level[len(level) // 64 * 64 :], depth + 1
    return (level or sha256().digest()).hex(), paths


def _hashed(prefix: bytes, nodes: bytearray, width: int) -> bytearray:
    above = bytearray()
    for end in range(width, len(nodes) + 1, width):
        above += sha256(prefix + nodes[end - width : end]).digest()
    return above


def root_from(leaf: bytes, index: int, size: int, path: Sequence[str]) -> str | None:
    """None if the path does not fit that place in a tree of that size."""
    if not 0 <= index < size:
        return None
    node, last, rest = sha256(b"\0" + leaf).digest(), size - 1, [*map(bytes.fromhex, path[::-1])]
    while last:
        if index & 1 or index < last:
            if not rest:
                return None
            node = sha256(b"\1" + (rest.pop() + node if index & 1 else node + rest.pop())).digest()
        index, last = index >> 1, last >> 1
    return None if rest else node.hex()


def _message(checkpoint: Checkpoint) -> bytes:
    return f"inner-os checkpoint 1\n{checkpoint.size}\n{checkpoint.root}\n".encode()


def checkpoint(
    journal: Journal, *, key: SigningKey | None = None, progress: Progress | None = None
) -> Checkpoint:
    """StoreError if the chain is broken: a checkpoint would vouch for the damage."""
    tree, path = MerkleTree(), None
    with engine_of(journal).read() as session:
        last = session.db.last_position()
        for row in sound_rows(session.db, progress):
            path = tree.next_path() if row[0] == last else None
            tree.add(row[5])
    made = Checkpoint(tree.size, tree.root(), path=path)
    if key is None:
        return made
    return evolve(made, signature=Signature(key.public_key, key.sign(_message(made))))


def load_checkpoint(path: str | os.PathLike[str]) -> Checkpoint:
    """The checkpoint in a file that holds what `checkpoint --json` printed."""
    text = read_document(Path(path))
    try:
        document = json.loads(text, object_pairs_hook=without_repeated_keys)
        found = msgspec.convert(document, Checkpoint)
        digests = found.root, *(found.path or ())
        if found.size < 0 or not all(re.fullmatch("[0-9a-fA-F]{64}", each) for each in digests):
            raise ValueError(document)
        return evolve(found, root=found.root.lower())
    except (ValueError, RecursionError):
        raise BadInput(
            f"{os.fspath(path)} is not a checkpoint: it must hold what "
            "`inner-os checkpoint --json` printed, with its size and root"
        ) from None
