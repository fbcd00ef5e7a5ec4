"""The tables and routines of each reservoir's feature path."""

from typing import Any

import numpy as np

from hopfkit.core.arrays import Int64
from hopfkit.core.errors import InputError
from hopfkit.export.kernels.bank import bank_routine
from hopfkit.export.kernels.nodes import nodes_routine
from hopfkit.export.unit import Unit
from hopfkit.reservoir import bank
from hopfkit.reservoir.base import Reservoir
from hopfkit.reservoir.circuit import Circuit
from hopfkit.reservoir.nodes import ADC_MAX, NodeReservoir
from hopfkit.reservoir.oscillator import Oscillator


def _words(values: Int64, dtype: str) -> Int64:
    return values.astype(dtype).view("<u4").astype(np.int64)


def _bank(unit: Unit, reservoir: bank.Bank) -> dict[str, Any]:
    tables = reservoir.tables
    rotation, at_rest = tables["rotation"], np.zeros((reservoir.channels, 3), np.int64)
    quiet_gain = np.full(reservoir.channels, tables["gain"][0])
    records = [_words(tables["taps"], "<i2"), rotation, at_rest, rotation * tables["decay"][0], quiet_gain]
    rest = np.concatenate([np.zeros(bank.TIERS, np.int64), np.column_stack(records).ravel()])
    nonlinear = np.column_stack([tables["decay"], tables["gain"]]).ravel()
    parameters = "const int16_t *samples, int8_t *frame, void *state, const void *tables"
    return {
        "path": "bank",
        "bank": bank,
        "tiers": reservoir.tiers.tolist(),
        "rest": unit.table("rest", rest.astype(np.uint32)),
        "tables": unit.table("tables", np.append(nonlinear, _words(tables["feature"], "i1")).astype(np.uint32)),
        "routine": unit.routine("hop", bank_routine(reservoir.tiers.tolist()), parameters),
    }


def _oscillator(unit: Unit, reservoir: NodeReservoir) -> dict[str, Any]:
    return {
        "path": "nodes",
        "adc_max": ADC_MAX,
        "table": unit.table("table", reservoir.tables["feature"].astype(np.int8)),
        "routine": unit.routine("rows", nodes_routine(reservoir.nodes, reservoir.hop_samples)),
    }


def feature_path(unit: Unit, reservoir: Reservoir) -> dict[str, Any]:
    """What the template named by the result's `path` needs."""
    unit.scope = "reservoir"
    if isinstance(reservoir, bank.Bank):
        return _bank(unit, reservoir)
    if isinstance(reservoir, Oscillator | Circuit):
        return _oscillator(unit, reservoir)
    raise InputError("`mel` and `none` are baselines for the host. Train with --reservoir bank or oscillator.")
