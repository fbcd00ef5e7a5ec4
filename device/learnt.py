"""What a device has learnt: the sizes of firmware/learning/learnt.h, and reading its record and its store."""

import struct
import zlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hopfkit.core.arrays import Array
from hopfkit.core.errors import InputError

STORE_OFFSET, SLOT_BYTES = 0x4000, 0x4000
STORE_END = STORE_OFFSET + 2 * SLOT_BYTES
HEADER, MAGIC = struct.Struct("<4sIIII4x8s"), b"HKLN"
SPARE_SLOTS, LABEL_BYTES, MAX_EXAMPLES = 8, 32, 160
MIN_HIDDEN, MAX_SLOTS, MAX_EMBEDDING = 32, 48, 64
CLIP_EXAMPLES, EXAMPLE_DECISIONS = 4, 6  # From a clip of a lasting sound, and the decisions between them.
IN_USE, TAUGHT, WATCHED = 1, 2, 4
METHODS = ("factory", "discriminant", "gradient")
FINDINGS = {2: "a corrupt or half-written record", 4: "a record from another model"}


@dataclass(frozen=True)
class Shape:
    """The sizes that a model gives its learning firmware."""

    classes: int
    embedding: int

    @classmethod
    def checked(cls, classes: int, embedding: int) -> Self:
        if classes + SPARE_SLOTS > MAX_SLOTS or embedding > MAX_EMBEDDING or embedding % 4:
            limits = f"{MAX_SLOTS - SPARE_SLOTS} labels, and an embedding of up to {MAX_EMBEDDING} in fours"
            raise InputError(f"A model can learn with up to {limits}. Train with --readout cnn and the usual width.")
        return cls(classes, embedding)

    @property
    def slots(self) -> int:
        return self.classes + SPARE_SLOTS

    @property
    def hidden(self) -> int:
        return max(MIN_HIDDEN, -(-self.slots // 4) * 4)

    @property
    def record(self) -> np.dtype[Any]:
        fields = [
            ("examples", "<u2"),
            ("method", "u1"),
            ("outputs", "u1"),
            ("hidden_shift", "<i4"),
            ("output_shift", "<i4"),
        ]
        arrays = [
            ("hidden_bias", "<i4", (self.hidden,)),
            ("output_bias", "<i4", (self.slots,)),
            ("hidden", "i1", (self.hidden, self.embedding)),
            ("output", "i1", (self.slots, self.hidden)),
            ("output_slot", "u1", (self.slots,)),
            ("flags", "u1", (self.slots,)),
            ("labels", f"S{LABEL_BYTES}", (SPARE_SLOTS,)),
            ("example", [("slot", "u1"), ("embedding", "i1", (self.embedding,))], (MAX_EXAMPLES,)),
        ]
        return np.dtype([*fields, *arrays], align=True)

    def read(self, content: bytes) -> Array:
        """A record, by field."""
        if len(content) != self.record.itemsize:
            raise InputError("The device's record does not fit its model. Export and flash it again.")
        return np.asarray(np.frombuffer(content, self.record)[0])


def stored_owners(store: bytes) -> set[bytes]:
    """The digests of the models for which an image of the two slots holds something learnt."""
    newest: dict[bytes, tuple[int, bool]] = {}
    for start in (0, SLOT_BYTES):
        slot = store[start : start + SLOT_BYTES].ljust(SLOT_BYTES)
        magic, crc, _, size, sequence, owner = HEADER.unpack_from(slot)
        if magic == MAGIC and crc == zlib.crc32(slot[8 : HEADER.size + size]):
            newest[owner] = max(newest.get(owner, (0, False)), (sequence, any(slot[HEADER.size :][:3])))
    return {owner for owner, (_, learnt) in newest.items() if learnt}
