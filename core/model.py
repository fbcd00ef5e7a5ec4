"""The model folder: model.json and model.tflite. Loading one runs nothing from it."""

import hashlib
import json
import zlib
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, JsonValue, ValidationError, model_validator

from hopfkit.core.arrays import Int8
from hopfkit.core.errors import InputError, first_fault
from hopfkit.core.settings import Detection, Record, ReservoirSettings, Spiking, Windowing

FORMAT_VERSION = 1
MAX_CLASSES = 250
MAX_PACKED_BYTES = 1 << 24
GENERAL = "general"  # The name of the model that comes with hopfkit.
MODEL_FILES = ("model.json", "model.tflite", "report.html")


class ModelSpec(Record):
    """Everything about a model except its network."""

    labels: list[str] = Field(min_length=2, max_length=MAX_CLASSES)
    readout: str
    reservoir: ReservoirSettings
    windowing: Windowing
    detection: Detection
    provenance: dict[str, JsonValue]
    # Stored rather than derived, so that every release computes the same integers.
    tables: dict[str, list[int]]
    # Clip key to split, where hopfkit made the splits.
    splits: dict[str, str] = Field(default_factory=dict)
    # Some embeddings of each label, in hexadecimal, where the readout ends in an MLP.
    examples: dict[str, Annotated[str, Field(pattern=r"^([0-9a-f]{2})+$")]] = Field(default_factory=dict)
    watched: list[str] = Field(default_factory=list)  # The labels that count as normal.
    spiking: Spiking | None = None

    @property
    def is_its_network(self) -> bool:
        """Whether the .tflite alone takes features to scores."""
        return not self.spiking or self.spiking.code == "ttfs"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        known = {*self.labels}
        stray = {*self.watched} - self.examples.keys() or (self.examples and self.examples.keys() != known)
        if stray or len(known) < len(self.labels) or (self.detection.nothing or 0) >= len(self.labels):
            raise ValueError("its labels do not agree with its other fields")
        return self


@dataclass(frozen=True)
class Model:
    """A trained model."""

    spec: ModelSpec
    network: bytes

    @property
    def digest(self) -> str:
        """Identifies the integers that the model computes, and their labels. Devices store it, so it never changes."""
        behaviour = json.dumps([self.spec.labels, self.spec.tables, self.spec.windowing.window_frames], sort_keys=True)
        return hashlib.sha256(behaviour.encode() + self.network).hexdigest()

    def examples_of(self, label: str, size: int) -> Int8:
        """(examples, embedding size)."""
        values = np.frombuffer(bytes.fromhex(self.spec.examples[label]), np.int8)
        return values[: len(values) // size * size].reshape(-1, size)

    def _json(self) -> str:
        head = {"format_version": FORMAT_VERSION, "network_sha256": hashlib.sha256(self.network).hexdigest()}
        fields = head | self.spec.model_dump(mode="json")
        return "{\n" + ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items()) + "\n}\n"

    def packed(self) -> bytes:
        """Both files compressed together, for firmware that carries its own model."""
        return zlib.compress(self._json().encode() + b"\0" + self.network, 9)

    def write(self, folder: Path) -> None:
        """Write the model's files into a folder, which is created."""
        folder.mkdir(exist_ok=True)
        (folder / "model.json").write_text(self._json())
        (folder / "model.tflite").write_bytes(self.network)


def _parsed(text: bytes, network: bytes, path: Path) -> Model:
    fix = "Restore the folder, or train again."
    try:
        fields = dict(json.loads(text))
        version, checksum = fields.pop("format_version"), fields.pop("network_sha256")
        if version != FORMAT_VERSION:
            raise InputError(f"{path} has format {version}, newer than this hopfkit reads. Upgrade hopfkit.")
        spec = ModelSpec.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{path} is damaged ({first_fault(error)}). {fix}") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged: it is not a model's JSON. {fix}") from None
    if hashlib.sha256(network).hexdigest() != checksum:
        raise InputError(f"{path.with_suffix('.tflite')} is not the network that model.json describes. {fix}")
    return Model(spec, network)


def load_model(folder: Path) -> Model:
    """Read a model folder, or the copy inside a build."""
    if str(folder) == GENERAL and not folder.exists():
        folder = Path(str(resources.files("hopfkit.core") / GENERAL))
    if (folder / "firmware.elf").is_file() and (folder / "model").is_dir():
        folder = folder / "model"
    path, network_path = folder / "model.json", folder / "model.tflite"
    for needed in (path, network_path):
        if not needed.is_file():
            raise InputError(f"{folder} has no {needed.name}. Give a folder that `hopfkit train` wrote.")
    return _parsed(path.read_bytes(), network_path.read_bytes(), path)


def unpack_model(packed: bytes, place: str) -> Model:
    """The reverse of `Model.packed`."""
    try:
        text, _, network = zlib.decompressobj().decompress(packed, MAX_PACKED_BYTES).partition(b"\0")
    except zlib.error:
        raise InputError(f"{place} sent a damaged model. Check the cable, and try again.") from None
    return _parsed(text, network, Path(place, "model.json"))
