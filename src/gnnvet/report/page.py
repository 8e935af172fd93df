"""The report as one HTML file that needs no network."""

from functools import partial

from gnnvet.graphs.schema import Schema
from gnnvet.report import freezing, text
from gnnvet.report.document import render
from gnnvet.report.picture import picture
from gnnvet.validation.results import Findings, Role


def page(findings: Findings) -> str:
    schema = Schema(**findings.data.fitted_schema)
    return render(
        "report.html",
        "report.js",
        findings=findings,
        schema=schema,
        named=[concept for concept in findings.concepts if concept.role is not Role.DISCOVERED],
        discovered=[concept for concept in findings.concepts if concept.role is Role.DISCOVERED],
        picture=partial(picture, schema),
        freezing=freezing,
        text=text,
    )
