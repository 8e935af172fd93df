"""The paper's experiment."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from gnnvet.api.arguments import DEFAULT_EXPLAINER, stored_schema, valid_seed
from gnnvet.api.data import Data
from gnnvet.api.pairing import dataset_for
from gnnvet.errors import InputError
from gnnvet.graphs.schema import Schema
from gnnvet.ilp.aleph import TIME_LIMIT, Aleph
from gnnvet.paper.files import read_benchmark
from gnnvet.paper.generator import draw_positions, generate, rescored
from gnnvet.paper.profiles import PROFILES, load_profile
from gnnvet.paper.published import published_rules
from gnnvet.paper.results import PaperFindings
from gnnvet.paper.sweep import Level
from gnnvet.progress import Track, silent
from gnnvet.report.paper import PaperReport


def run_paper(
    benchmark: str | Path | None = None,
    *,
    profile: str | Path | Mapping[str, Any] | None = None,
    model: Callable[..., Any] | None = None,
    explainer: str | None = None,
    figures: Data | None = None,
    learner: str = "embedded",
    time_limit: float = TIME_LIMIT,
    seed: int = 0,
    track: Track = silent,
) -> PaperReport:
    """Learn rules for the relevant sub-graphs of the paper's benchmark, at 19 thresholds and four levels.

    :param benchmark: A folder with the authors' files. Without one, the benchmark is generated.
    :param profile: The human's relevance: ``authors``, ``assumptions``, a TOML file or its content.
    :param model: A model for Kandinsky figures, whose explanations give rules A.
    :param figures: The figures on which to measure the model's accuracy; by default new ones.
    :param learner: ``embedded`` or ``aleph``, which gets ``time_limit`` seconds for each split.
    """
    seed, aleph = valid_seed(seed), Aleph.chosen(learner, time_limit)
    if model is None and (explainer is not None or figures is not None):
        raise InputError(f"{'an explainer needs' if figures is None else 'figures need'} a model")
    scores = None if profile is None else load_profile(profile)
    if benchmark is None:
        subgraphs = generate(draw_positions(seed), scores or PROFILES["authors"])
    else:
        subgraphs = read_benchmark(Path(benchmark))
        subgraphs = subgraphs if scores is None else rescored(subgraphs, scores)
    if model is not None:
        from gnnvet.explainers.run import chosen
        from gnnvet.paper.upper import upper_branch

        explainer = explainer or DEFAULT_EXPLAINER
        chosen(explainer)
        test = None if figures is None else dataset_for(model, figures, None)
        if test is not None and len(set([] if test.labels is None else test.labels.tolist())) != 2:
            raise InputError(f"{test.name} needs figures of both classes")

    levels = {name: Level(name, part, aleph) for name, part in subgraphs.items()}
    human = {name: level.sweep(level.relevance, "b", track) for name, level in levels.items()}
    upper = None
    if model is not None and explainer is not None:
        upper = upper_branch(levels, human, model, explainer, stored_schema(model) or Schema(), test, seed, track)
    named = "given" if isinstance(profile, Mapping) else Path(profile).name if profile else None
    findings = PaperFindings(
        benchmark="generated" if benchmark is None else Path(benchmark).resolve().name,
        profile=named or ("authors" if benchmark is None else "from the files"),
        learner=learner.lower(),
        seed=seed,
        levels=human,
        suggested={name: level.suggested for name, level in levels.items()},
        shares={name: level.shares(level.relevance) for name, level in levels.items()},
        published=list(published_rules(levels)),
        upper_branch=upper,
    )
    return PaperReport(findings, levels, generated=benchmark is None)
