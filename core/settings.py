"""What defines each reservoir, and how a clip is cut into windows."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field


class Record(BaseModel):
    """Immutable, validated data."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class BankSettings(Record):
    """A cochlea of damped Hopf oscillators: z' = (i*w - d - d*beta*|z|²)*z + 2*d*u."""

    kind: Literal["bank"] = "bank"
    oscillators: int = Field(default=24, ge=4, le=64)
    lowest_hz: float = Field(default=90, ge=30, le=700)
    highest_hz: float = Field(default=3700, ge=1600, le=3900)
    compression: float = Field(default=100, ge=0, le=1e6)  # beta


class OscillatorSettings(Record):
    """One forced Hopf circuit: z' = (i*w + mu*f - |z|²)*z + A*f*sin(W*t), with f = 1 + audio."""

    kind: Literal["oscillator"] = "oscillator"
    mu: float = Field(default=50, ge=1, le=100)
    activation: float = Field(default=20, ge=0.1, le=200)  # A
    nodes: Literal[2, 4, 5, 10] = 5  # ADC samples in one activation period
    span: float = Field(default=0.1, gt=0, le=1)  # the audio amplitude that fills the feature range


class MelSettings(Record):
    """A log-mel spectrogram, as a baseline on the host."""

    kind: Literal["mel"] = "mel"
    bands: int = Field(default=24, ge=4, le=64)


class RawSettings(Record):
    """The oscillator's feature path on plain audio, as a baseline on the host."""

    kind: Literal["none"] = "none"
    span: float = Field(default=0.1, gt=0, le=1)


ReservoirSettings = Annotated[
    BankSettings | OscillatorSettings | MelSettings | RawSettings, Field(discriminator="kind")
]


class Windowing(Record):
    """How much the readout sees, how often, and how a long clip's decisions become one."""

    window_frames: int = Field(ge=1, le=2000)
    decision_frames: int = Field(ge=1, le=2000)
    # "loudest": the sound is somewhere inside the clip. "mean": it lasts.
    pooling: Literal["loudest", "mean"]
