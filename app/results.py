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
    failures: list[str]  # Empty if every budget and check holds.


@dataclass(frozen=True)
class Emulation(Firmware):
    """A build in Renode. Its cycles and stack are now those of the clips that ran."""

    accuracy: float
    clips: int
    mismatches: int  # Clips for which any byte differs from the host's.
    instructions: int  # Counted, for the window of `cycles`.
