"""The commands under `hopfkit spikes`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import hopfkit
from hopfkit import results, show
from hopfkit.cli_options import BoardName, Data, Model, Output, Seed
from hopfkit.command import command, named_values

app = typer.Typer(help="Sound as spikes, and spiking readouts.", no_args_is_help=True, rich_markup_mode=None)

CodeName = Annotated[str, Option(help="sf, ttfs, poisson, bsa or another in docs/spikes.md.")]
Parameters = Annotated[list[str] | None, Option(metavar="NAME=NUMBER", help="Fix a parameter of the code.")]


@command(app, show.encoded)
def encode(
    recording: Annotated[Path, Argument(help="A sound file.")],
    output: Output,
    code: CodeName = "sf",
    setting: Parameters = None,
    raw: Annotated[bool, Option("--raw", help="Encode the samples, in place of the bank's features.")] = False,
) -> results.Encoded:
    """Write a sound's spikes as NumPy events, AEDAT and NIR, with a raster."""
    return hopfkit.encode_spikes(recording, output, code=code, parameters=named_values(setting), raw=raw)


@command(app, show.code_comparison)
def compare(
    data: Data,
    output: Output = Path("spike-codes"),
    code: Annotated[list[str] | None, Option(help="A code to include. Without it, all are.")] = None,
    split: Annotated[str, Option(help="The split to score.")] = "validation",
) -> results.CodeComparison:
    """Show which code suits a data set."""
    return hopfkit.compare_spikes(data, output, codes=code, split=split)


@command(app, show.cochlea)
def cochlea(
    data: Annotated[Path, Argument(help="A sound file or a data set, to fit the code to.")],
    output: Output,
    code: CodeName = "sf",
    setting: Parameters = None,
    board: BoardName = "nucleo-f446re",
    input: Annotated[str | None, Option(help="adc (the default), i2s or pdm.")] = None,
    check: Annotated[bool, Option(help="Compare its spikes in Renode with the host's.")] = True,
) -> results.Cochlea:
    """Build firmware that sends the bank's features as address events."""
    parameters = named_values(setting)
    return hopfkit.export_cochlea(data, output, code=code, parameters=parameters, board=board, input=input, check=check)


@command(app, show.converted)
def convert(
    model: Model,
    data: Data,
    output: Output,
    code: Annotated[str, Option(help="ttfs; or rate, phase, burst or rank, on the host only.")] = "ttfs",
    sparsity: Annotated[float, Option(help="How hard fine-tuning presses for fewer events, from 0 to 4.")] = 1,
    time_steps: Annotated[int, Option(help="The most that rate, phase and burst coding take.")] = 128,
    threshold: Annotated[float | None, Option(help="With those, answer once a class leads by so much.")] = None,
    steps: Annotated[int | None, Option(help="Gradient steps. Chosen from the data if not given.")] = None,
    seed: Seed = 0,
    background: Annotated[Path | None, Option(help="The background that the model was trained with.")] = None,
) -> results.Converted:
    """Turn a trained model into a spiking network."""
    return hopfkit.convert_spikes(**locals())
