"""The Merkle tree hash of RFC 6962, section 2.1, taken one leaf at a time."""

from __future__ import annotations

from hashlib import sha256


class MerkleTree:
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

    def root(self) -> str:
        *larger, node = self._peaks or [sha256().digest()]
        for peak in reversed(larger):
            node = sha256(b"\1" + peak + node).digest()
        return node.hex()
