"""Effects with their intervals, as Matplotlib figures."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

from gnnvet.errors import needs
from gnnvet.validation.results import Effect

with needs("notebook", "Figures"):
    from matplotlib.figure import Figure

_LOOKS = {"good": ("#0072b2", "o"), "bad": ("#d55e00", "X"), "unsure": ("#8a6d00", "D"), "plain": ("#444c56", "s")}


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only after pyplot has drawn one."""
        self.savefig(picture := BytesIO(), format="png")
        return picture.getvalue()


def forest(title: str, rows: Sequence[tuple[str, str, str, Effect | None]], margin: float) -> Any:
    """Each row is a name, a verdict, its tone and its effect."""
    figure = _Figure(figsize=(7.5, 1.3 + 0.36 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.axvspan(-margin, margin, color="#d8dee4")
    for place, (_, _, tone, effect) in enumerate(rows):
        if effect is not None:
            colour, marker = _LOOKS[tone]
            axes.plot([effect.low, effect.high], [place, place], color=colour, linewidth=2.5)
            axes.plot(effect.value, place, color=colour, marker=marker, markersize=8)
    labels = [f"{name}: {verdict.replace('_', ' ')}" for name, verdict, *_ in rows]
    axes.set_yticks(range(len(rows)), labels, parse_math=False)
    least = min([0, *(effect.low for *_, effect in rows if effect)])
    axes.set(
        xlim=(least - 0.1, 1.04),
        ylim=(max(len(rows), 1) - 0.5, -0.5),
        xlabel="effect of breaking it; grey is the margin",
    )
    axes.set_title(title, loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    return figure
