"""What each verb returns. `--json` prints the same fields. Accuracies are fractions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LayerCost:
    """One layer of a compiled network."""

    operator: str
    output_shape: list[int]
    macs: int
    cycles: int
    flash_bytes: int
    ram_bytes: int  # Its tensors and scratch space, which the arena overlaps with other layers'.


@dataclass(frozen=True)
class Compiled:
    """A network as C. Cycles are modelled, at zero wait states."""

    output: str
    cycles: int
    instructions: int
    macs: int
    flash_bytes: int
    ram_bytes: int  # Arena and stack. The input and the output are the caller's.
    arena_bytes: int
    stack_bytes: int
    input_bytes: int
    output_bytes: int
    layers: list[LayerCost]


@dataclass(frozen=True)
class Evaluation:
    """The int8 model on labelled clips, computed on the host."""

    accuracy: float
    interval: tuple[float, float]  # 95%
    clips: int
    labels: list[str]
    confusion: list[list[int]]  # By true label, then by answer.


@dataclass(frozen=True)
class Trained:
    """A new model. An accuracy is None where its split has no clips."""

    output: str
    labels: list[str]
    clips: dict[str, int]  # By split.
    window_s: float
    pooling: str
    validation_accuracy: float | None
    accuracy: float | None  # On the test split.
    baselines: dict[str, float]  # Held-out accuracy of other reservoirs, when compared.
    notes: list[str]


@dataclass(frozen=True)
class Prediction:
    """A class's probability is (score + 128) / 256."""

    path: str
    label: str
    scores: list[int]
    novelty: float | None  # How unlike anything taught: 1 is a typical example, and 2.5 is alarming.


@dataclass(frozen=True)
class Predictions:
    """In the order that the clips were given."""

    labels: list[str]
    clips: list[Prediction]


@dataclass(frozen=True)
class Firmware:
    """A build against its budgets. Cycles are modelled at zero wait states; times add the board's flash."""

    output: str
    board: str
    input: str
    flash_bytes: int
    flash_budget_bytes: int
    ram_bytes: int  # With the stack's whole reserve.
    ram_budget_bytes: int
    stack_bytes: int
    stack_budget_bytes: int
    latency_ms: float  # For one second of input: from cold or streaming, whichever costs more.
    delay_ms: float  # From a decision's last sample to its scores.
    budget_ms: float
    window_s: float
    cycles: int  # One window, from cold.
    stage_cycles: dict[str, int]
    stream_cycles: int  # One second, sustained.
    delay_cycles: int
    input_cycles: int  # A second of decimation, which is outside the latency.
    detection_cycles: int  # A second of turning decisions into events, likewise.
    load: float  # The share of the time that the core is awake while listening.
    power_mw: float | None  # Estimated, for the chip alone, where the board's file has currents.
    failures: list[str]  # Empty if every budget and check holds.


@dataclass(frozen=True)
class Emulation(Firmware):
    """A build in Renode. Its cycles and stack are now those of the clips that ran."""

    accuracy: float
    clips: int
    mismatches: int  # Clips for which any byte differs from the host's.
    instructions: int  # Counted, for the window of `cycles`.


@dataclass(frozen=True)
class Match:
    """A distance for each window of a recording. A time is its window's middle."""

    output: str | None
    on: str
    times_s: list[float]
    distances: list[float]
    best_time_s: float


@dataclass(frozen=True)
class Trial:
    """One point of a search."""

    settings: dict[str, float]  # The reservoir's.
    width: float
    validation_accuracy: float
    cycles: int  # For a second of input.
    latency_ms: float
    flash_bytes: int
    ram_bytes: int
    fits: bool


@dataclass(frozen=True)
class Tuning:
    """Every finished trial of a study, and the most accurate that fits."""

    output: str
    trials: list[Trial]
    best: Trial | None
    failures: list[str]


@dataclass(frozen=True)
class Event:
    """A detection, at the time that it was raised: about half a window after the sound's middle."""

    time_s: float
    label: str
    probability: float | None  # None for `unknown`.


@dataclass(frozen=True)
class Listening:
    """A recording's events."""

    events: list[Event]
    lost_samples: int
    failures: list[str]


@dataclass(frozen=True)
class Flashed:
    """A board that has new firmware."""

    board: str
    method: str


@dataclass(frozen=True)
class Monitoring:
    """What a board reported. Its losses are counted from its last start."""

    events: list[Event]
    restarts: list[str]
    lost_s: float
    damaged_frames: int


@dataclass(frozen=True)
class Recorded:
    """New clips."""

    clips: list[str]
    rate_hz: int


@dataclass(frozen=True)
class Verification:
    """A board against the host."""

    accuracy: float
    clips: int
    mismatches: int
    cycles: int  # For one window from cold, by the board's own counter.
    modelled_cycles: int  # The same, as export predicted it with flash wait states.
    latency_ms: float
    stack_bytes: int
    failures: list[str]


@dataclass(frozen=True)
class TflmLibrary:
    """Features in C, and the readout for TFLite Micro."""

    output: str
    operators: list[str]
    model_bytes: int
    arena_bytes: int  # The host interpreter's use, plus the margin.
    margin_bytes: int  # For CMSIS-NN's scratch space.


@dataclass(frozen=True)
class ChannelFacts:
    """In the file's own units. Sound is ±1 at full scale."""

    name: str
    rate_hz: float | None
    samples: int
    minimum: float | None
    maximum: float | None
    mean: float | None


@dataclass(frozen=True)
class SignalFacts:
    """A sound or a capture. Its rate is None where the file has no steady one."""

    kind: str
    rate_hz: float | None
    channels: int
    samples: int
    duration_s: float | None
    details: list[ChannelFacts]
    problems: list[str]


@dataclass(frozen=True)
class DataFacts:
    """A data set."""

    kind: str
    clips: int
    duration_s: float
    labels: dict[str, dict[str, int]]  # Clips by label, then by split.
    rates_hz: dict[str, int]  # Files by rate.
    problems: list[str]


@dataclass(frozen=True)
class ModelFacts:
    """A network, a model or a build."""

    kind: str
    labels: list[str]
    operators: dict[str, int]
    facts: dict[str, object]
    problems: list[str]


@dataclass(frozen=True)
class Simulated:
    """A data set of simulated captures."""

    output: str
    captures: int
    rate_hz: float


@dataclass(frozen=True)
class SweepPoint:
    """The accuracy on validation clips is None where the captures could not be followed."""

    rate_hz: float
    nodes: int
    accuracy: float | None


@dataclass(frozen=True)
class Sweep:
    """Accuracy by ADC rate and number of virtual nodes."""

    output: str
    points: list[SweepPoint]


@dataclass(frozen=True)
class Taught:
    """What a target knows after a lesson."""

    output: str
    labels: list[str]
    method: str  # factory, discriminant or gradient
    examples: int  # taught ones
    ram_bytes: int  # All that the learning firmware uses.
    accuracy: float | None  # On the data's test split, if it gives one.
    mismatches: int  # Between a device's scores and the model read back, on a few of the clips.
    failures: list[str]


@dataclass(frozen=True)
class Converted:
    """A spiking model beside its source, on the test split. Work is for one window's readout."""

    output: str
    code: str
    validation_accuracy: float | None
    accuracy: float
    source_accuracy: float
    operations: int  # Synaptic events and neuron updates.
    source_operations: int  # Multiplies and adds.
    synaptic_events: int
    time_steps: int
    cycles: int | None  # Modelled, on noise. None unless it runs on the chip.
    source_cycles: int


@dataclass(frozen=True)
class Encoded:
    """A signal as spikes."""

    output: str
    code: str
    parameters: dict[str, object]
    neurons: int
    spikes: int
    spikes_a_second: float
    error: float | None  # The reconstruction's RMS error, over the signal's deviation.


@dataclass(frozen=True)
class CodeMarks:
    """One code on one data set."""

    code: str
    accuracy: float
    jittered_accuracy: float | None
    spikes_a_second: float | None
    error: float | None
    cycles: int | None  # Modelled, for a second of features.


@dataclass(frozen=True)
class CodeComparison:
    """Every code, after the features themselves."""

    output: str
    split: str
    clips: int
    codes: list[CodeMarks]


@dataclass(frozen=True)
class Cochlea:
    """Firmware that sends the bank's features as address events."""

    output: str
    code: str
    board: str
    flash_bytes: int
    ram_bytes: int
    spikes_a_second: float
    cycles: int  # The encoder's alone: modelled, for a second.
    spikes: int | None  # Of the recording that it was checked on in Renode.
    mismatches: int | None
    failures: list[str]
