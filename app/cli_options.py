"""Arguments and options that both groups of commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Data = Annotated[Path, Argument(help="A folder per label, or a folder with manifest.csv.")]
Model = Annotated[Path, Argument(help="A folder from `hopfkit train`.")]
Output = Annotated[Path, Option("--output", "-o", help="The folder to write.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
BoardName = Annotated[str, Option(help="A board's name, or its TOML file.")]
