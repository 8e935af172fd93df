"""Commands that read reports."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import gnnvet
from gnnvet.cli.options import ReportArgument, SeedOption
from gnnvet.errors import InputError


def freeze(
    report: ReportArgument,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path("expect.toml"),
    force: Annotated[bool, Option("--force", help="Replace the file if it is there.")] = False,
    seed: SeedOption = 0,
) -> None:
    """Write a report's expectations and discoveries as an expect.toml, for later versions of the model."""
    from gnnvet.files import write_files

    if out.exists() and not force:
        raise InputError(f"{out} is there already; give --force to replace it")
    write_files(out.parent, {out.name: gnnvet.load_report(report).freeze()})
    typer.echo(f"Wrote {out}")


def diff(
    before: ReportArgument,
    after: ReportArgument,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write the comparison as a report.")] = None,
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown.")] = False,
    seed: SeedOption = 0,
) -> None:
    """Show what changed between two reports."""
    if out is not None and out.resolve() in [
        p.resolve() if p.is_dir() else p.resolve().parent for p in (before, after)
    ]:
        raise InputError(f"{out} holds one of the two reports; give --out another folder")
    changes = gnnvet.load_report(after).changes_since(gnnvet.load_report(before))
    if out is not None:
        changes.save(out)
    typer.echo(changes.to_markdown() if markdown else repr(changes))
