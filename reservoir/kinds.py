"""From settings to a reservoir."""

from collections.abc import Mapping, Sequence

from hopfkit.core.settings import BankSettings, CircuitSettings, MelSettings, OscillatorSettings, ReservoirSettings
from hopfkit.reservoir.bank import Bank
from hopfkit.reservoir.base import Reservoir
from hopfkit.reservoir.circuit import Circuit
from hopfkit.reservoir.nodes import Raw
from hopfkit.reservoir.oscillator import Oscillator


def make_reservoir(settings: ReservoirSettings, tables: Mapping[str, Sequence[int]] | None = None) -> Reservoir:
    """A reservoir with newly designed tables, or with those that a model stored."""
    if isinstance(settings, BankSettings):
        return Bank(settings, tables)
    if isinstance(settings, OscillatorSettings):
        return Oscillator(settings, tables)
    if isinstance(settings, CircuitSettings):
        return Circuit(settings, tables)
    if isinstance(settings, MelSettings):
        from hopfkit.reservoir.mel import Mel  # SciPy takes a moment to import.

        return Mel(settings, tables)
    return Raw(settings, tables)
