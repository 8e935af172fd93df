"""The command line. Heavy imports wait inside the commands, so that ``--help`` is quick."""

import sys
import traceback
from typing import Annotated

import typer
from typer import Option

import gnnvet
from gnnvet.cli import checking, making, reports
from gnnvet.errors import InputError

BAD_INPUT, CRASH, INTERRUPTED = 2, 70, 130

app = typer.Typer(
    help="Tells whether a graph neural network learned the concept you meant, or a shortcut.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for _command in (
    *(making.demo, making.generate, making.init, making.train),
    *(checking.explain, checking.check, checking.rules, checking.repair),
    *(reports.freeze, reports.diff, checking.paper),
):
    app.command()(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"gnnvet {gnnvet.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def _interrupted(error: BaseException | None) -> bool:
    """Numba wraps a Ctrl-C in a SystemError."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _interrupted(error.__cause__))


def main() -> None:
    try:
        app(prog_name="gnnvet")
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT)
    except Exception as error:
        if _interrupted(error):
            sys.exit(INTERRUPTED)
        # Python's own exit code, 1, would read as "the model failed".
        traceback.print_exc()
        sys.exit(CRASH)
