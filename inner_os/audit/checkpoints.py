"""A commitment to the whole history so far, to keep elsewhere (docs/format.md, "Checkpoints")."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from attrs import evolve, frozen

from inner_os.audit.chain import Progress, sound_rows
from inner_os.audit.merkle import MerkleTree
from inner_os.errors import BadInput
from inner_os.journal.catalog import read_document
from inner_os.journal.format import MALFORMED
from inner_os.journal.journal import Journal
from inner_os.journal.signing import SigningKey, is_signed_by, plain_public_key
from inner_os.machine.arguments import without_repeated_keys


@frozen
class Signature:
    public_key: str
    value: str


@frozen
class Checkpoint:
    """`root` is the Merkle root, in hex, of the hashes of the first `size` events."""

    size: int
    root: str
    signature: Signature | None = None

    def signer(self) -> str | None:
        """The public key that signed it, if it has a signature and that is valid."""
        signature = self.signature
        if signature and is_signed_by(signature.public_key, _message(self), signature.value):
            return plain_public_key(signature.public_key)
        return None


def _message(checkpoint: Checkpoint) -> bytes:
    return f"inner-os checkpoint 1\n{checkpoint.size}\n{checkpoint.root}\n".encode()


def checkpoint(
    journal: Journal, *, key: SigningKey | None = None, progress: Progress | None = None
) -> Checkpoint:
    """StoreError if the chain is broken: a checkpoint would vouch for the damage."""
    tree = MerkleTree()
    with journal._sessions.read() as session:
        for row in sound_rows(session.tables, progress):
            tree.add(row[5])
    made = Checkpoint(tree.size, tree.root())
    if key is None:
        return made
    return evolve(made, signature=Signature(key.public_key, key.sign(_message(made))))


def load_checkpoint(path: str | os.PathLike[str]) -> Checkpoint:
    """The checkpoint in a file that holds what `checkpoint --json` printed."""
    try:
        text = read_document(Path(path))
        document = json.loads(text, object_pairs_hook=without_repeated_keys)
        size, root, signed = document["size"], document["root"].lower(), document.get("signature")
        if type(size) is not int or size < 0 or not re.fullmatch("[0-9a-f]{64}", root):
            raise ValueError(document)
        if signed is None:
            return Checkpoint(size, root)
        return Checkpoint(size, root, Signature("" + signed["public_key"], "" + signed["value"]))
    except BadInput:
        raise
    except MALFORMED:
        raise BadInput(
            f"{os.fspath(path)} is not a checkpoint: it must hold what "
            "`inner-os checkpoint --json` printed, with its size and root"
        ) from None
