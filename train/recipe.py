"""The one training recipe."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """Amounts of training and of augmentation, chosen on validation data."""

    steps: int = 12_000
    batch: int = 64
    learning_rate: float = 0.01
    weight_decay: float = 0.05
    label_smoothing: float = 0.05
    passes: int = 2  # How often each rendered example is used.
    speed: float = 0.15  # Largest change, as a natural logarithm.
    shift_s: float = 0.12
    gain_db: tuple[float, float] = (-28, 8)
    noise_chance: float = 0.5
    snr_db: tuple[float, float] = (3, 35)
    echo: float = 0.5
    mix_chance: float = 0.3
    masks: int = 1
    blend: float = 0.0
