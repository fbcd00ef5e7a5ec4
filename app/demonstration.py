"""The whole path, on synthetic sounds."""

from pathlib import Path

from hopfkit.core.outputs import PathLike, output_folder
from hopfkit.core.progress import note
from hopfkit.data.synthetic import write_sounds
from hopfkit.emulating import emulate
from hopfkit.export.toolchain import find_tool
from hopfkit.exporting import export_firmware
from hopfkit.renode.install import renode_command
from hopfkit.results import Emulation
from hopfkit.training import train

CLIPS_PER_LABEL = 60
STEPS = 1500


def demo(output: PathLike = "hopfkit-demo") -> Emulation:
    """Synthesise sounds into `output`/sounds, train `output`/model, and prove `output`/build in Renode."""
    sounds, model, build = (Path(output, name) for name in ("sounds", "model", "build"))
    find_tool("gcc")
    renode_command()
    note(f"Making synthetic sounds in {sounds}. Their accuracy says nothing about real recordings.")
    with output_folder(sounds, "set of sounds") as folder:
        write_sounds(folder, CLIPS_PER_LABEL)
    train(sounds, model, steps=STEPS)
    export_firmware(model, build)
    return emulate(build, sounds, split="test")
