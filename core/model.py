"""The model folder: model.json and model.tflite. Loading one runs nothing from it."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, JsonValue, ValidationError

from hopfkit.core.errors import InputError, first_fault
from hopfkit.core.settings import Detection, Record, ReservoirSettings, Windowing

FORMAT_VERSION = 1
MAX_CLASSES = 250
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


@dataclass(frozen=True)
class Model:
    """A trained model."""

    spec: ModelSpec
    network: bytes

    @property
    def digest(self) -> str:
        """Identifies the integers that the model computes and the names that it gives them."""
        behaviour = self.spec.model_dump_json(exclude={"provenance", "splits"})
        return hashlib.sha256(behaviour.encode() + self.network).hexdigest()

    def write(self, folder: Path) -> None:
        """Write the model's files into a folder, which is created."""
        head = {"format_version": FORMAT_VERSION, "network_sha256": hashlib.sha256(self.network).hexdigest()}
        fields = head | self.spec.model_dump(mode="json")
        lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items()]
        folder.mkdir(exist_ok=True)
        (folder / "model.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
        (folder / "model.tflite").write_bytes(self.network)


def load_model(folder: Path) -> Model:
    """Read a model folder, or the copy inside a build."""
    if (folder / "firmware.elf").is_file() and (folder / "model").is_dir():
        folder = folder / "model"
    path, network_path = folder / "model.json", folder / "model.tflite"
    for needed in (path, network_path):
        if not needed.is_file():
            raise InputError(f"{folder} has no {needed.name}. Give a folder that `hopfkit train` wrote.")
    fix = "Restore the folder, or train again."
    try:
        fields = dict(json.loads(path.read_bytes()))
        version, checksum = fields.pop("format_version"), fields.pop("network_sha256")
        if version != FORMAT_VERSION:
            raise InputError(f"{path} has format {version}, newer than this hopfkit reads. Upgrade hopfkit.")
        spec = ModelSpec.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{path} is damaged ({first_fault(error)}). {fix}") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged: it is not a model's JSON. {fix}") from None
    network = network_path.read_bytes()
    if hashlib.sha256(network).hexdigest() != checksum:
        raise InputError(f"{network_path} is not the network that model.json describes. {fix}")
    return Model(spec, network)
