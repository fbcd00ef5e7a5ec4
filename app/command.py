"""What every command shares: --json, --config, short errors and exit codes."""

import dataclasses
import difflib
import functools
import inspect
import json
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NoReturn, TypeVar

import typer

from hopfkit.core.errors import HopfkitError, InputError

Result = TypeVar("Result")
INTERRUPTED = 130


def _fail(message: str, exit_code: int, as_json: bool) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message}))
    raise typer.Exit(exit_code)


def _settings(context: typer.Context, path: Path) -> dict[str, Any]:
    """Top-level keys suit any command that has them. A table named after this one comes on top."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as TOML ({error}). Correct it, or leave out --config.") from None

    def options(command: Any) -> dict[str, str]:
        return {flag[2:]: each.name for each in command.params for flag in each.opts if flag.startswith("--")}

    own, siblings = options(context.command), getattr(context.find_root().command, "commands", {})
    elsewhere = {key for command in siblings.values() for key in options(command)}
    shared = {key: value for key, value in document.items() if not isinstance(value, dict)}
    table = document.get(context.command.name or "")
    table = table if isinstance(table, dict) else {}
    settings = {}
    for key, value in (shared | table).items():
        flag = key.lower().replace("_", "-")
        if flag in own:
            settings[own[flag]] = [str(each) for each in value] if isinstance(value, list) else str(value)
        elif key in table or flag not in elsewhere:
            guess = "".join(f" Did you mean `{near}`?" for near in difflib.get_close_matches(flag, own, 1))
            raise InputError(f"{path} sets `{key}`, which is not an option.{guess or ' See --help.'}")
    return settings


def _read_config(context: typer.Context, path: Path | None) -> None:
    try:
        context.default_map = _settings(context, path) if path else None
    except InputError as error:
        _fail(str(error), error.exit_code, "--json" in sys.argv)


def named_values(pairs: list[str] | None) -> dict[str, float]:
    """From repeated NAME=NUMBER options."""
    try:
        return {name.strip(): float(value) for name, value in (pair.split("=") for pair in pairs or ())}
    except ValueError:
        raise InputError(f"`{' '.join(pairs or ())}` is not of the form NAME=NUMBER, as in mu=20.") from None


SHARED_OPTIONS = {
    "as_json": (Annotated[bool, typer.Option("--json", help="Print one JSON object.")], False),
    "config": (
        Annotated[
            Path | None,
            typer.Option(help="Read options from a TOML file.", callback=_read_config, is_eager=True),
        ],
        None,
    ),
}


def command(app: typer.Typer, show: Callable[[Result], None]) -> Callable[[Callable[..., Result]], None]:
    """Register a function as a command. `show` prints its result for people."""

    def register(verb: Callable[..., Result]) -> None:
        @functools.wraps(verb)
        def run(*, as_json: bool, config: Path | None, **options: Any) -> None:
            try:
                result: Any = verb(**options)
            except HopfkitError as error:
                _fail(str(error), error.exit_code, as_json)
            except OSError as error:
                place = f"{error.filename}: " if error.filename else ""
                _fail(
                    f"{place}{error.strerror or error}. Check the path, its permissions and the free space.",
                    2,
                    as_json,
                )
            except MemoryError:
                _fail("Memory ran out. Use fewer or shorter recordings.", 2, as_json)
            except KeyboardInterrupt:
                _fail("Interrupted. Earlier outputs are as they were.", INTERRUPTED, as_json)
            if as_json:
                print(json.dumps(dataclasses.asdict(result)))
            else:
                show(result)
            if failures := getattr(result, "failures", None):
                _fail("\n".join(failures), 1, as_json=False)

        own = inspect.signature(verb).parameters.values()
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            for name, (annotation, default) in SHARED_OPTIONS.items()
        ]
        vars(run)["__signature__"] = inspect.Signature([*own, *shared])
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
        app.command(verb.__name__.replace("_", "-"))(run)

    return register
