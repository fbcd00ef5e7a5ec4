"""Finding Renode, and fetching it into the user's cache when there is none."""

import asyncio
import fcntl
import shutil
from pathlib import Path

from hopfkit.core.errors import ToolError
from hopfkit.core.outputs import cache_folder
from hopfkit.core.progress import note

VERSION = "1.16.1"


async def _fetch(prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], [f"renode-cli=={VERSION}"], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)


def renode_command() -> list[str]:
    """The start of a command line that runs Renode."""
    if found := shutil.which("renode"):
        return [found]
    prefix = cache_folder() / f"renode-{VERSION}"
    complete = prefix / "complete"
    if not complete.exists():
        prefix.mkdir(parents=True, exist_ok=True)
        with (prefix / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                note(f"Fetching Renode {VERSION} from conda-forge into {prefix} (310 MB, once)...")
                try:
                    asyncio.run(_fetch(prefix))
                except Exception as error:  # The package manager's errors share no base class.
                    fix = "Check the network, or put Renode 1.16 on the PATH."
                    raise ToolError(f"Renode could not be fetched: {str(error).splitlines()[0]}. {fix}") from None
                complete.touch()
    return [str(prefix / "lib/dotnet/dotnet"), "exec", str(prefix / "libexec/renode-cli/Renode.dll")]


if __name__ == "__main__":
    renode_command()
