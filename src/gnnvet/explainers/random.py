"""The baseline that every explainer must beat: scores that owe nothing to the model."""

from gnnvet.explainers.base import Job, Scores


def random(job: Job) -> Scores:
    return Scores(*job.draw(lambda rng, nodes, edges: (rng.random(nodes), rng.random(edges))))
