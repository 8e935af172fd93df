"""The report as one HTML file that needs no network."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from gnnvet.graphs.schema import Schema
from gnnvet.report import text
from gnnvet.report.picture import picture
from gnnvet.validation.results import Findings, Role


@cache
def _environment() -> Environment:
    loader = PackageLoader("gnnvet.report")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def page(findings: Findings) -> str:
    schema = Schema(**findings.data.fitted_schema)
    return (
        _environment()
        .get_template("report.html")
        .render(
            findings=findings,
            schema=schema,
            named=[concept for concept in findings.concepts if concept.role is not Role.DISCOVERED],
            discovered=[concept for concept in findings.concepts if concept.role is Role.DISCOVERED],
            picture=lambda drawing: picture(drawing, schema),
            text=text,
        )
    )
