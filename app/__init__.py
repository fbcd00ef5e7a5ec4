"""hopfkit: from labelled sound to tested Cortex-M4 firmware.

Each verb is loaded on first use, and only training imports TensorFlow.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hopfkit.boards import flash as flash
    from hopfkit.boards import monitor as monitor
    from hopfkit.boards import record as record
    from hopfkit.boards import verify as verify
    from hopfkit.cochlea import export_cochlea as export_cochlea
    from hopfkit.comparing import compare_spikes as compare_spikes
    from hopfkit.compiling import compile as compile
    from hopfkit.converting import convert_spikes as convert_spikes
    from hopfkit.core.errors import CheckError as CheckError
    from hopfkit.core.errors import HopfkitError as HopfkitError
    from hopfkit.core.errors import InputError as InputError
    from hopfkit.core.errors import ToolError as ToolError
    from hopfkit.demonstration import demo as demo
    from hopfkit.emulating import emulate as emulate
    from hopfkit.encoding import encode_spikes as encode_spikes
    from hopfkit.evaluating import evaluate as evaluate
    from hopfkit.evaluating import predict as predict
    from hopfkit.exporting import export_firmware as export_firmware
    from hopfkit.exporting import export_tflm as export_tflm
    from hopfkit.inspecting import inspect as inspect
    from hopfkit.listening import listen as listen
    from hopfkit.matching import match as match
    from hopfkit.simulating import simulate as simulate
    from hopfkit.simulating import sweep_adc as sweep_adc
    from hopfkit.teaching import teach as teach
    from hopfkit.training import train as train
    from hopfkit.tuning import tune as tune
else:
    _HOMES = {
        "compile": "compiling",
        "compare_spikes": "comparing",
        "convert_spikes": "converting",
        "encode_spikes": "encoding",
        "export_cochlea": "cochlea",
        "demo": "demonstration",
        "emulate": "emulating",
        "evaluate": "evaluating",
        "export_firmware": "exporting",
        "predict": "evaluating",
        "export_tflm": "exporting",
        "inspect": "inspecting",
        "simulate": "simulating",
        "sweep_adc": "simulating",
        "teach": "teaching",
        "listen": "listening",
        **dict.fromkeys(("flash", "monitor", "record", "verify"), "boards"),
        "match": "matching",
        "train": "training",
        "tune": "tuning",
        **dict.fromkeys(("CheckError", "HopfkitError", "InputError", "ToolError"), "core.errors"),
    }
    __all__ = sorted(_HOMES)

    # A package's first import binds its name here, which would hide the verb `train`.
    importlib.import_module("hopfkit.train")
    del globals()["train"]

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'hopfkit' has no attribute {name!r}")
        return getattr(importlib.import_module(f"hopfkit.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
