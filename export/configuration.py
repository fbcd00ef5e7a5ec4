"""The constants in the firmware's config.h."""

import numpy as np

from hopfkit.core.errors import InputError
from hopfkit.device import inputs, protocol
from hopfkit.device.board import Board, pin_number
from hopfkit.device.inputs import Input
from hopfkit.device.learnt import STORE_END, STORE_OFFSET
from hopfkit.export.unit import braces
from hopfkit.reservoir.nodes import ADC_MAX, AUDIO_RATE_HZ

ACTIVATION_STEPS = 20  # In one period of the activation signal.
ACTIVATION_SWING = 0.4  # Of the supply, about its middle. A DAC's buffer cannot reach the rails.


def _board(board: Board) -> dict[str, int]:
    return {
        "CLOCK_HZ": board.clock_hz,
        "TIMER_HZ": board.timer_hz,
        "APB1_DIVIDER": board.apb1_divider,
        "VOLTAGE_SCALE": board.voltage_scale,
        "WAIT_STATES": board.flash.wait_states,
        "HSE_MHZ": board.hse_mhz,
        "HSE_BYPASS": int(board.hse_bypass),
        "LED_PIN": pin_number(board.led),
        "BUTTON_PIN": pin_number(board.button),
        "BUTTON_PRESSED": board.button_pressed,
        "ADC_PIN": pin_number(board.adc_pin),
        "ADC_CHANNEL": board.adc_channel,
        "HAS_DAC": int(board.has_dac),
        "I2S_OWN_DIVIDER": int(board.i2s_own_divider),
    }


def _input(board: Board, source: Input, rate_hz: int) -> dict[str, int | str]:
    if source == Input.CIRCUIT and board.timer_hz % rate_hz:
        raise InputError(f"The {board.name}'s timers cannot make {rate_hz} Hz exactly. Use 5 nodes, or another board.")
    step_hz = ACTIVATION_STEPS * AUDIO_RATE_HZ
    full_scale = ADC_MAX if board.has_dac else board.timer_hz // step_hz
    # A step is loaded one step in, and held. So its middle is one and a half steps after its place.
    phases = 2 * np.pi * (np.arange(ACTIVATION_STEPS) + 1.5 + (not board.has_dac)) / ACTIVATION_STEPS
    shared = ("BLOCK_HZ", "FILTER_TAPS", "MEAN_SHIFT", "DIGITAL_GAIN_BITS", "PDM_SPAN_BYTES")
    return {
        "INPUT": source.value,
        "RAW_BLOCK_BYTES": inputs.raw_block_bytes(source, board.family, rate_hz),
        "SAMPLE_MASK": ADC_MAX if source == Input.CIRCUIT else -1,
        **{name: getattr(inputs, name) for name in (*shared, "SETTLING_BLOCKS", "CALIBRATION_BLOCKS")},
        "FILTER_PAIRS": braces(inputs.filter_taps().astype("<i2").view("<i4")),
        "ACTIVATION_STEP_HZ": step_hz,
        "ACTIVATION_WAVE": braces(np.rint(full_scale * (0.5 + ACTIVATION_SWING * np.sin(phases))).astype(int)),
        **({"PDM_TABLE": braces(inputs.pdm_table())} if source == Input.PDM else {}),
    }


def firmware_constants(board: Board, source: Input, rate_hz: int) -> dict[str, int | str]:
    """By name, less the prefix FW_."""
    numbered = (protocol.Request, protocol.Reply, protocol.Status, protocol.Start, Input)
    names = {f"{kind.__name__.upper()}_{member.name}": member.value for kind in numbered for member in kind}
    return {
        **_board(board),
        **_input(board, source, rate_hz),
        "BAUD": protocol.BAUD,
        "STORE_OFFSET": STORE_OFFSET,
        "STORE_END": STORE_END,
        **names,
    }
