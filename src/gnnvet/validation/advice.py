"""What to do next, given the findings."""

from collections.abc import Iterator, Sequence

from gnnvet.logic.phrases import listed
from gnnvet.validation.results import ConceptResult, ModelResult, Outcome, Role, Verdict

_UNSURE = (Verdict.INCONCLUSIVE, Verdict.NOT_TESTED)


def advice(outcome: Outcome, concepts: Sequence[ConceptResult], model: ModelResult | None) -> Iterator[str]:
    def names(role: Role, *verdicts: Verdict) -> str:
        return listed([c.name for c in concepts if c.role is role and c.verdict in verdicts and not c.allowed])

    if model is None:
        yield "Give the model as well, so that interventions can test these rules."
        return
    if model.beats_chance is False:
        yield "First train a model that beats chance. Until then, what it goes by says little."
        return
    if missed := names(Role.EXPECTED, Verdict.UNUSED, Verdict.PARTLY_USED, Verdict.OPPOSED):
        yield (
            f"Train on graphs that differ only in {missed}. If no graph of its class can do without it, "
            "set necessary = true, and gnnvet repair makes such graphs."
        )
    if taken := names(Role.FORBIDDEN, Verdict.USED, Verdict.PARTLY_USED, Verdict.OPPOSED):
        yield f"Run gnnvet repair to train {taken} out, or collect data in which it does not go with the label."
    if unsure := listed([c.name for c in concepts if c.role is not Role.DISCOVERED and c.verdict in _UNSURE]):
        yield f"Read the note on {unsure}: it says what evidence is missing."
    if found := names(Role.DISCOVERED, Verdict.USED, Verdict.INCONCLUSIVE):
        yield f"Decide whether the model may go by {found}. Mark that in the report, save expect.toml, check again."
    elif outcome is Outcome.EXPLORED:
        yield "Write down what the model should use; gnnvet init lists the conditions for rules."
    elif outcome is Outcome.PASSED:
        yield "Keep these expectations, and check each new version of the model against them."
