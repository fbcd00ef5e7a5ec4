"""The command line: each command names its options, and calls the function of the same name."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import hopfkit
from hopfkit import results, show
from hopfkit.command import command, named_values

app = typer.Typer(
    help="From labelled sound to tested Cortex-M4 firmware. Start with `hopfkit demo`.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Data = Annotated[Path, Argument(help="A folder per label, or a folder with manifest.csv.")]
Model = Annotated[Path, Argument(help="A folder from `hopfkit train`.")]
Build = Annotated[Path, Argument(help="A folder from `export-firmware`.")]
Output = Annotated[Path, Option("--output", "-o", help="The folder to write.")]
Split = Annotated[str | None, Option(help="train, validation or test. Without it, every clip.")]
Settings = Annotated[
    list[str] | None, Option(metavar="NAME=NUMBER", help="Change a setting of the reservoir.")
]
Name = Annotated[str, Option(help="What the C files and symbols start with.")]


@command(app, show.demo)
def demo(output: Output = Path("hopfkit-demo")) -> results.Emulation:
    """Train, build and emulate, on synthetic sounds."""
    return hopfkit.demo(output)


@command(app, show.trained)
def train(
    data: Data,
    output: Output,
    reservoir: Annotated[str, Option(help="bank or oscillator; mel or none, on the host only.")] = "bank",
    readout: Annotated[
        str, Option(help="cnn, mlp, ridge, euclidean, ssim, transformer or stride-ds.")
    ] = "cnn",
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = 0,
    steps: Annotated[int | None, Option(help="Gradient steps. Chosen from the data if not given.")] = None,
    window_s: Annotated[
        float | None, Option(help="Seconds in a window. Chosen from the data if not given.")
    ] = None,
    width: Annotated[float, Option(help="Scales the readout's size.")] = 1,
    setting: Settings = None,
    from_model: Annotated[
        Path | None, Option("--from", help="The model whose body --head-only keeps.")
    ] = None,
    head_only: Annotated[bool, Option("--head-only", help="Train only the MLP.")] = False,
    compare: Annotated[bool, Option("--compare", help="Also train mel and none, for the report.")] = False,
) -> results.Trained:
    """Train an int8 model on labelled sound."""
    return hopfkit.train(
        data,
        output,
        reservoir=reservoir,
        settings=named_values(setting),
        readout=readout,
        seed=seed,
        steps=steps,
        window_s=window_s,
        width=width,
        from_model=from_model,
        head_only=head_only,
        compare=compare,
    )


@command(app, show.evaluation)
def evaluate(
    model: Model,
    data: Data,
    split: Split = None,
    gain: Annotated[float, Option(help="Change every clip's level by so many dB.")] = 0,
    snr: Annotated[float | None, Option(help="Add white noise, so many dB below each clip.")] = None,
) -> results.Evaluation:
    """Measure a model's accuracy, with the device's integers."""
    return hopfkit.evaluate(model, data, split=split, gain_db=gain, snr_db=snr)


@command(app, show.predictions)
def predict(model: Model, clips: Annotated[list[Path], Argument(help="Sound files.")]) -> results.Predictions:
    """Label sound files."""
    return hopfkit.predict(model, clips)


@command(app, show.firmware)
def export_firmware(
    model: Model,
    output: Output,
    board: Annotated[str, Option(help="A board's name, or its TOML file.")] = "nucleo-f446re",
    name: Name = "net",
    budget_ms: Annotated[
        float | None, Option(help="Time allowed for a second of input: 5 at 168 MHz.")
    ] = None,
) -> results.Firmware:
    """Build a model's C library and firmware, and check the budgets."""
    return hopfkit.export_firmware(model, output, board=board, name=name, budget_ms=budget_ms)


@command(app, show.emulation)
def emulate(build: Build, data: Data, split: Split = None) -> results.Emulation:
    """Run firmware in Renode, and compare its every byte with the host's."""
    return hopfkit.emulate(build, data, split=split)


@command(app, show.compiled)
def compile(
    network: Annotated[Path, Argument(help="An int8 .tflite file.")], output: Output, name: Name = "net"
) -> results.Compiled:
    """Compile any int8 network to exact, fast C."""
    return hopfkit.compile(network, output, name=name)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run `hopfkit`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A label may not fit the terminal's encoding.
    app(arguments, prog_name="hopfkit")


def export_firmware_main() -> None:
    """Run `export-firmware`."""
    main(["export-firmware", *sys.argv[1:]])
