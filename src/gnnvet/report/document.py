"""What every kind of report can do: print, show in a notebook, and save itself."""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from hashlib import sha256
from html import escape
from io import StringIO
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from gnnvet.files import write_files


@cache
def _environment() -> Environment:
    loader = PackageLoader("gnnvet.report")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def render(template: str, script: str = "", /, **context: object) -> str:
    """The page's policy lets no script run but the one that is named here, which is known by its digest."""
    code = script and _environment().get_template(script).render()
    digest = b64encode(sha256(code.encode()).digest()).decode()
    return _environment().get_template(template).render(context, code=code, digest=digest)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """For a terminal. Only the last column wraps."""
    columns = (Column(name, no_wrap=name != header[-1]) for name in header)
    result = Table(*columns, box=None, pad_edge=False, header_style="dim")
    for row in rows:
        result.add_row(*map(Text, row))
    return result


class Document(ABC):
    findings: BaseModel
    """All that report.json holds."""

    @abstractmethod
    def to_html(self) -> str:
        """One page that needs no network."""

    @abstractmethod
    def summary(self) -> RenderableType:
        """A few lines for a terminal."""

    def to_dict(self) -> dict[str, Any]:
        return self.findings.model_dump(mode="json")

    def files(self) -> dict[str, str]:
        return {"report.html": self.to_html(), "report.json": self.findings.model_dump_json(indent=1) + "\n"}

    def _write(self, folder: str | Path, others: Mapping[str, str]) -> None:
        write_files(Path(folder), {**self.files(), **others})

    def __repr__(self) -> str:
        text = StringIO()
        Console(file=text, width=110, color_system=None, force_jupyter=False).print(self.summary())
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

    def _repr_html_(self) -> str:
        style, rights = "width:100%;height:44rem;border:0", 'sandbox="allow-scripts allow-downloads"'
        return f'<iframe title="gnnvet report" {rights} style="{style}" srcdoc="{escape(self.to_html())}"></iframe>'
