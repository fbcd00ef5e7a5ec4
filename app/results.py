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
