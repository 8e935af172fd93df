"""The verdict as Markdown, for a pull request."""

import re
from collections.abc import Iterable, Sequence

from gnnvet.report import text
from gnnvet.validation.results import Findings


def escaped(plain: str) -> str:
    """Nothing in it is markup, a link or a mention. An underscore within a word is none either."""
    plain = re.sub(r"([\\`*\[\]<>|#~&!$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(plain.split()))
    return plain.replace("@", "@&#8203;").replace("://", ":&#8203;//")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [[name.capitalize() for name in header], ["---"] * len(header), *(list(map(escaped, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown(findings: Findings) -> str:
    rows = [
        (c.name, c.role, c.verdict.replace("_", " "), text.interval(c.effect), c.supports or "", c.english)
        for c in findings.concepts
    ]
    parts = [f"### gnnvet on {escaped(findings.data.name)}: {text.HEADLINES[findings.outcome]}"]
    parts += map(escaped, [*findings.reasons, *text.remarks(findings)])
    parts += [markdown_table(("concept", "role", "verdict", "effect", "supports", "meaning"), rows)] * bool(rows)
    return "\n\n".join([*parts, *(f"**Next:** {escaped(line)}" for line in findings.advice)]) + "\n"
