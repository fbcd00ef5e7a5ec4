"""The command line: each command names its options, and calls the function of the same name."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import hopfkit
from hopfkit import cli_spikes, results, show
from hopfkit.cli_options import BoardName, Data, Model, Output, Seed
from hopfkit.command import command, named_values

app = typer.Typer(
    help="From labelled sound to tested Cortex-M4 firmware. Start with `hopfkit demo`.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(cli_spikes.app, name="spikes")

Build = Annotated[Path, Argument(help="A folder from `export-firmware`.")]
Split = Annotated[str | None, Option(help="train, validation or test. Without it, every clip.")]
Settings = Annotated[list[str] | None, Option(metavar="NAME=NUMBER", help="Change a setting of the reservoir.")]
Recording = Annotated[Path, Argument(help="A long sound file.")]
Readout = Annotated[str, Option(help="cnn, mlp, ridge, euclidean, ssim, transformer or stride-ds.")]
Source = Annotated[str | None, Option(help="adc (the default), i2s or pdm; the oscillator's is circuit.")]
Port = Annotated[str | None, Option(help="The board's serial port, if there are several.")]
Budget = Annotated[float | None, Option(help="Time allowed for a second of input: 5 at 168 MHz.")]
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
    readout: Readout = "cnn",
    seed: Seed = 0,
    steps: Annotated[int | None, Option(help="Gradient steps. Chosen from the data if not given.")] = None,
    window_s: Annotated[float | None, Option(help="Seconds in a window. Chosen from the data if not given.")] = None,
    width: Annotated[float, Option(help="Scales the readout's size.")] = 1,
    setting: Settings = None,
    from_model: Annotated[
        Path | None, Option("--from", help="The model whose body --head-only keeps, or `general`.")
    ] = None,
    head_only: Annotated[bool, Option("--head-only", help="Train only the MLP.")] = False,
    background: Annotated[Path | None, Option(help="Speech and noise, to learn a `nothing` class from.")] = None,
    compare: Annotated[bool, Option("--compare", help="Also train mel and none, for the report.")] = False,
    captures: Annotated[bool, Option("--captures", help="DATA is an oscillator's recorded state.")] = False,
    channel: Annotated[str, Option(help="The state's channel in a capture, by name or number.")] = "",
    activation_channel: Annotated[str, Option(help="The activation signal's channel, if recorded.")] = "",
    rate_hz: Annotated[float | None, Option(help="The rate of captures that give none.")] = None,
    volts: Annotated[tuple[float, float] | None, Option(help="The values at the ends of the ADC's range.")] = None,
) -> results.Trained:
    """Train an int8 model on labelled sound."""
    options: dict[str, Any] = dict(locals())
    return hopfkit.train(settings=named_values(options.pop("setting")), **options)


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


@command(app, show.exported)
def export_firmware(
    model: Model,
    output: Output,
    board: BoardName = "nucleo-f446re",
    input: Source = None,
    name: Name = "net",
    budget_ms: Budget = None,
    learn: Annotated[bool, Option("--learn", help="Let the board learn new sounds.")] = False,
    runtime: Annotated[
        Literal["hopfkit", "tflm"], Option(help="tflm writes only a library for TFLite Micro.")
    ] = "hopfkit",
) -> results.Firmware | results.TflmLibrary:
    """Build a model's C library and firmware, and check the budgets."""
    if runtime == "tflm":
        return hopfkit.export_tflm(model, output, name=name)
    return hopfkit.export_firmware(model, output, board=board, input=input, name=name, budget_ms=budget_ms, learn=learn)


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


@command(app, show.match)
def match(
    model: Model,
    reference: Annotated[Path, Argument(help="A clip of the sound to look for.")],
    recording: Recording,
    output: Annotated[Path, Option("--output", "-o", help="The plot to write.")] = Path("match.png"),
    on: Annotated[str | None, Option(help="Compare `features`, or the readout's `embedding` (if it has one).")] = None,
) -> results.Match:
    """Plot a recording's distance from a reference sound, over time."""
    return hopfkit.match(model, reference, recording, output=output, on=on)


@command(app, show.tuning)
def tune(
    data: Data,
    output: Output,
    reservoir: Annotated[str, Option(help="bank or oscillator.")] = "bank",
    readout: Readout = "cnn",
    trials: Annotated[int, Option(help="Stop when the study has so many.")] = 30,
    steps: Annotated[int, Option(help="Gradient steps in a trial.")] = 3000,
    board: BoardName = "nucleo-f446re",
    budget_ms: Budget = None,
    ram_kb: Annotated[float | None, Option(help="A RAM budget below the board's.")] = None,
    flash_kb: Annotated[float | None, Option(help="A flash budget below the board's.")] = None,
    storage: Annotated[str | None, Option(help="An Optuna storage URL that several machines share.")] = None,
    seed: Seed = 0,
) -> results.Tuning:
    """Search reservoir settings and readout size within the budgets, on validation data."""
    return hopfkit.tune(**locals())


@command(app, show.listening)
def listen(
    target: Annotated[Path, Argument(help="A model, to run on the host, or a build, to run in Renode.")],
    recording: Recording,
    input: Source = None,
    labels: Annotated[Path | None, Option(help="Write the events to this file, as Audacity labels.")] = None,
) -> results.Listening:
    """Detect sounds in a long recording, exactly as a board would."""
    return hopfkit.listen(**locals())


@command(app, show.flashed)
def flash(
    build: Build,
    drive: Annotated[Path | None, Option(help="Copy to the board's USB drive, in place of using OpenOCD.")] = None,
    probe: Annotated[str | None, Option(help="An ST-Link's serial number, to choose among boards.")] = None,
    discard_learnt: Annotated[bool, Option("--discard-learnt", help="Erase what the board has learnt.")] = False,
) -> results.Flashed:
    """Write a build to its board."""
    return hopfkit.flash(**locals())


@command(app, show.monitoring)
def monitor(
    port: Port = None,
    seconds: Annotated[float | None, Option(help="Stop after so long.")] = None,
    calibrate: Annotated[bool, Option("--calibrate", help="Measure a circuit's baseline again first.")] = False,
) -> results.Monitoring:
    """Show a board's events and input level."""
    return hopfkit.monitor(**locals())


@command(app, show.recorded)
def record(
    label: Annotated[str, Argument(help="What the sound is.")],
    output: Annotated[Path, Option("--output", "-o", help="The data set's folder.")],
    port: Port = None,
    clips: Annotated[int, Option(help="How many to record.")] = 10,
    seconds: Annotated[float, Option(help="The length of each.")] = 2,
) -> results.Recorded:
    """Save labelled clips from a board's own input."""
    return hopfkit.record(**locals())


@command(app, show.verification)
def verify(build: Build, data: Data, port: Port = None, split: Split = None) -> results.Verification:
    """Compare a board's scores with the host's, and read its real cycles."""
    return hopfkit.verify(**locals())


@command(app, show.inspection)
def inspect(
    path: Annotated[Path, Argument(help="A sound, a capture, a data set, a .tflite, a model or a build.")],
    plot: Annotated[Path | None, Option(help="Draw it into this PNG file.")] = None,
) -> results.SignalFacts | results.DataFacts | results.ModelFacts:
    """Say what something holds, and what is wrong with it."""
    return hopfkit.inspect(**locals())


@command(app, show.simulated)
def simulate(
    data: Annotated[Path, Argument(help="A data set, or one sound file.")],
    output: Output,
    split: Split = None,
    format: Annotated[str, Option(help="csv, wav or npz.")] = "csv",
    setting: Settings = None,
    rate_hz: Annotated[float, Option(help="The instrument's sample rate.")] = 25_000,
    tolerance: Annotated[float, Option(help="How far each component is off, as a fraction.")] = 0,
    offset_v: Annotated[float, Option(help="Added to the state.")] = 0,
    noise_v: Annotated[float, Option(help="RMS noise on each channel.")] = 0,
    clip_v: Annotated[float, Option(help="The state clips this far from mid-supply.")] = 1.65,
    drift_ppm: Annotated[float, Option(help="The instrument's clock against the generator's.")] = 0,
    bits: Annotated[int, Option(help="The converter's depth, over 3.3 V.")] = 16,
    seed: Seed = 0,
    sweep: Annotated[bool, Option("--sweep", help="Plot accuracy against ADC rate and nodes instead.")] = False,
    sweep_rate_hz: Annotated[list[float] | None, Option(help="A rate to sweep. Repeat it for more.")] = None,
    sweep_nodes: Annotated[list[int] | None, Option(help="A number of nodes to sweep. Repeat it for more.")] = None,
    steps: Annotated[int, Option(help="Gradient steps at each point of a sweep.")] = 2000,
) -> results.Simulated | results.Sweep:
    """Turn sound into captures of a simulated circuit, with a real one's faults."""
    faults: dict[str, Any] = {"tolerance": tolerance, "offset_v": offset_v, "noise_v": noise_v, "clip_v": clip_v}
    faults |= {"drift_ppm": drift_ppm, "bits": bits, "seed": seed, "settings": named_values(setting)}
    if sweep or sweep_rate_hz or sweep_nodes:
        return hopfkit.sweep_adc(data, output, rates_hz=sweep_rate_hz, nodes=sweep_nodes, steps=steps, **faults)
    return hopfkit.simulate(data, output, split=split, format=format, rate_hz=rate_hz, **faults)


@command(app, show.taught)
def teach(
    target: Annotated[Path, Argument(help="A model (on the host), a build (in Renode) or a serial port.")],
    output: Output,
    data: Annotated[Path | None, Argument(help="Clips of the classes to add or improve.")] = None,
    forget: Annotated[list[str] | None, Option(help="A label to drop. Repeat it for more.")] = None,
    factory: Annotated[bool, Option("--factory", help="First drop all that a board has learnt.")] = False,
    watch: Annotated[bool, Option("--watch", help="These sounds are normal: raise `unknown` for others.")] = False,
) -> results.Taught:
    """Teach new sounds with the firmware's own learner, and read the result back as a model."""
    return hopfkit.teach(target, data, output, forget=forget or (), factory=factory, watch=watch)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run `hopfkit`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A label may not fit the terminal's encoding.
    app(arguments, prog_name="hopfkit")


def export_firmware_main() -> None:
    """Run `export-firmware`."""
    main(["export-firmware", *sys.argv[1:]])
