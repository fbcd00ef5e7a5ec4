"""What a readout is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hopfkit.reservoir.base import Reservoir
from hopfkit.reservoir.nodes import NodeReservoir
from hopfkit.train.augment import Augmenter
from hopfkit.train.recipe import Recipe

Network = Any  # A Keras model from (batch, frames, 1, channels) to logits.
WAVEFORM_SHARE = 0.75  # A readout that must find its own bands has less of the budget left.


@dataclass(frozen=True)
class Task:
    """A classification problem, with its source of examples."""

    reservoir: Reservoir
    frames: int
    classes: int
    recipe: Recipe
    seed: int
    width: float  # Scales the number of channels in a network.
    augmenter: Callable[[Recipe], Augmenter]

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.frames, 1, self.reservoir.channels

    def channels(self, count: int) -> int:
        """Scaled by the width, to a multiple of the kernels' tile."""
        share = WAVEFORM_SHARE if isinstance(self.reservoir, NodeReservoir) else 1
        return max(4, round(count * self.width * share / 4) * 4)
