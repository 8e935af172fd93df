"""Findings as the text of an expect.toml."""

import tomli_w

from gnnvet.validation.concepts import FORMAT, WHOLES
from gnnvet.validation.results import ConceptResult, Findings, Role, Verdict


def section(role: str, concept: ConceptResult) -> str:
    """For a discovery, under expect, forbid or allow."""
    whole = {attribute: name for name, attribute in WHOLES.items()}.get(concept.attribute, concept.attribute)
    entry = {"rule": concept.rule} if concept.prolog else {"attribute": whole}
    supports = {"supports": concept.supports} if role == "expect" and concept.supports is not None else {}
    return tomli_w.dumps({role: {concept.name: supports | entry}})


def given(findings: Findings) -> str:
    """The expectations that the check was run with."""
    return tomli_w.dumps({"format": FORMAT, **findings.expectations})


def open_discoveries(findings: Findings) -> list[ConceptResult]:
    """Those that the expectations do not speak of yet."""
    return [concept for concept in findings.concepts if concept.role is Role.DISCOVERED and not concept.allowed]


def frozen(findings: Findings) -> str:
    """The given expectations, and the discoveries: as expected where every condition is sure, and else as allowed."""
    sections = [given(findings)]
    for concept in open_discoveries(findings):
        sure = all(condition.verdict in (Verdict.USED, Verdict.NOT_TESTED) for condition in concept.conditions)
        sections.append(section("expect" if sure and concept.verdict is Verdict.USED else "allow", concept))
    return "\n".join(sections)
