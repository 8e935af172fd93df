"""Commands that examine or mend a model."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import gnnvet
from gnnvet.cli.common import function_of, load, model_of, show, tell, working
from gnnvet.cli.options import (
    EXPLAINERS,
    MODEL_OPTION,
    DataArgument,
    DeviceOption,
    ExportOption,
    FactsOption,
    FeaturizeOption,
    GroupOption,
    JoinOption,
    LabelOption,
    LearnerOption,
    RebuildOption,
    SchedulerOption,
    SchemaOption,
    SeedOption,
    TaskOption,
    TimeLimitOption,
    WeightsOption,
)
from gnnvet.errors import InputError

EXIT_CODES = {"passed": 0, "explored": 0, "failed": 1, "undecided": 3}


def explain(
    data: DataArgument,
    model: Annotated[str, MODEL_OPTION],
    out: Annotated[Path, Option(metavar="FILE", help="A table if it ends in .csv or .tsv, else safetensors.")],
    explainer: Annotated[str, Option(metavar="NAME", help=EXPLAINERS)] = "integrated_gradients",
    schema: SchemaOption = None,
    label: LabelOption = None,
    join: JoinOption = None,
    featurize: FeaturizeOption = None,
    task: TaskOption = None,
    weights: WeightsOption = None,
    device: DeviceOption = None,
    scheduler: SchedulerOption = None,
    seed: SeedOption = 0,
) -> None:
    """Score the nodes and edges of every graph for the model's prediction."""
    with working(out.parent) as track:
        from gnnvet.datasets.relevance_files import write_relevance
        from gnnvet.work import forget

        if out.is_dir():
            raise InputError(f"{out} is a folder, but --out names a file")
        network = gnnvet.load_model(model, weights=weights, device=device)
        dataset = load(data, network, featurize, schema=schema, label=label, join=join, task=task)
        progress = out.with_name(f".{out.name}.progress")
        relevance = gnnvet.explain(
            network,
            dataset,
            explainer=explainer,
            task=task,
            scheduler=scheduler,
            resume=progress,
            seed=seed,
            track=track,
        )
        write_relevance(relevance, dataset, out)
        forget(progress)
        with suppress(OSError):
            progress.rmdir()
    tell(dataset, f"Wrote the relevance of {len(relevance)} graphs to {out}")


def check(
    data: DataArgument,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")] = Path("out/report"),
    model: Annotated[str | None, MODEL_OPTION] = None,
    relevance: Annotated[Path | None, Option(metavar="FILE", help="From explain, or a table of weights.")] = None,
    expect: Annotated[Path | None, Option(metavar="FILE", help="expect.toml: what the model should use.")] = None,
    explainer: Annotated[list[str] | None, Option(metavar="NAME", help=f"{EXPLAINERS} Several are compared.")] = None,
    schema: SchemaOption = None,
    label: LabelOption = None,
    group: GroupOption = None,
    join: JoinOption = None,
    featurize: FeaturizeOption = None,
    task: TaskOption = None,
    weights: WeightsOption = None,
    rebuild: RebuildOption = None,
    margin: Annotated[float, Option(help="The least change of probability that counts as an effect.")] = 0.05,
    all_graphs: Annotated[bool, Option("--all", help="Test your concepts on every graph that holds them.")] = False,
    device: DeviceOption = None,
    scheduler: SchedulerOption = None,
    facts: FactsOption = False,
    learner: LearnerOption = "embedded",
    time_limit: TimeLimitOption = 60,
    export: ExportOption = None,
    seed: SeedOption = 0,
) -> None:
    """Check a model against expectations, and discover what else it goes by.

    Exits with 0 when it passes or only discovers, 1 when it fails, 2 on bad input, 3 when the evidence cannot decide.
    """
    with working(out) as track:
        from gnnvet.ilp.tasks import export_formats
        from gnnvet.work import forget

        formats = export_formats(export or [])
        if model is None and (weights or rebuild):
            raise InputError("--weights and --rebuild need --model")
        expectations = None if expect is None else gnnvet.Expectations.load(expect)
        network, function = model_of(model, weights, device), function_of(rebuild)
        report = gnnvet.check(
            network,
            load(data, network, featurize, schema=schema, label=label, group=group, join=join, task=task),
            expect=expectations,
            explainer=explainer or None,
            relevance=relevance,
            task=task,
            rebuild=function,
            margin=margin,
            all_graphs=all_graphs,
            scheduler=scheduler,
            resume=out,
            learner=learner,
            time_limit=time_limit,
            seed=seed,
            track=track,
        )
        report.save(out, facts=facts, export=formats)
        forget(out)
    show(report, out)
    raise typer.Exit(EXIT_CODES[report.outcome])


def rules(
    data: DataArgument,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")] = Path("out/rules"),
    model: Annotated[str | None, MODEL_OPTION] = None,
    schema: SchemaOption = None,
    label: LabelOption = None,
    group: GroupOption = None,
    join: JoinOption = None,
    featurize: FeaturizeOption = None,
    task: TaskOption = None,
    weights: WeightsOption = None,
    device: DeviceOption = None,
    max_rules: Annotated[int, Option(min=1, help="At most so many rules.")] = 30,
    facts: FactsOption = False,
    seed: SeedOption = 0,
) -> None:
    """Learn a short set of weighted rules for the labels, or for a model's predictions."""
    with working(out) as track:
        network = model_of(model, weights, device)
        dataset = load(data, network, featurize, schema=schema, label=label, group=group, join=join, task=task)
        found = gnnvet.learn_rules(dataset, model=network, max_rules=max_rules, task=task, seed=seed, track=track)
        found.save(out, facts=facts)
    show(found, out)


def repair(
    data: DataArgument,
    model: Annotated[str, MODEL_OPTION],
    expect: Annotated[Path, Option(metavar="FILE", help="expect.toml, with a forbidden or a necessary concept.")],
    out: Annotated[Path, Option(metavar="MODEL2", help="The folder for the repaired copy.")] = Path("out/repaired"),
    schema: SchemaOption = None,
    label: LabelOption = None,
    group: GroupOption = None,
    join: JoinOption = None,
    featurize: FeaturizeOption = None,
    task: TaskOption = None,
    weights: WeightsOption = None,
    device: DeviceOption = None,
    rebuild: RebuildOption = None,
    steps: Annotated[int, Option(min=1, help="Steps of training.")] = 2000,
    rate: Annotated[float, Option(help="The highest learning rate.")] = 0.002,
    examples: Annotated[
        bool, Option("--examples", help="Also write what it trained on, as examples.safetensors.")
    ] = False,
    seed: SeedOption = 0,
) -> None:
    """Fine-tune a copy of a model on counter-examples, and check it before and after.

    Exits with 1 when the model cannot learn a necessary concept.
    """
    with working(out) as track:
        from gnnvet.datasets.graph_files import dataset_file
        from gnnvet.files import write_files
        from gnnvet.gnn.architectures import Classifier
        from gnnvet.gnn.storage import model_files, weights_file

        if out.resolve() == Path(model).resolve() or (
            weights and weights.resolve() == out.resolve() / "model.safetensors"
        ):
            raise InputError(f"{out} holds the model that is to be repaired; give --out another folder")
        expectations, network = gnnvet.Expectations.load(expect), model_of(model, weights, device)
        dataset = load(data, network, featurize, schema=schema, label=label, group=group, join=join, task=task)
        result = gnnvet.repair_with_report(
            network,
            dataset,
            expect=expectations,
            task=task,
            rebuild=function_of(rebuild),
            steps=steps,
            rate=rate,
            seed=seed,
            track=track,
        )
        ours = isinstance(result.model, Classifier)
        files = (model_files if ours else weights_file)(result.model) | result.report.files()
        write_files(out, files | ({"examples.safetensors": dataset_file(result.examples)} if examples else {}))
    show(result.report, out)
    typer.echo(f"Model: {out}" if ours else f"Weights: {out / 'model.safetensors'}")
    raise typer.Exit(bool(result.faults))


def paper(
    benchmark: Annotated[
        Path | None, Argument(metavar="[BENCHMARK_DIR]", help="The authors' files. Without them, it is generated.")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")] = Path("out/paper"),
    profile: Annotated[
        str | None, Option(metavar="NAME|FILE", help="The human's relevance: authors, assumptions, or a TOML file.")
    ] = None,
    model: Annotated[str | None, MODEL_OPTION] = None,
    weights: WeightsOption = None,
    explainer: Annotated[str | None, Option(metavar="NAME", help=EXPLAINERS)] = None,
    figures: Annotated[
        Path | None, Option(metavar="DIR", help="A Kandinsky folder on which to measure the model's accuracy.")
    ] = None,
    learner: LearnerOption = "embedded",
    time_limit: TimeLimitOption = 60,
    export: ExportOption = None,
    seed: SeedOption = 0,
) -> None:
    """Reproduce the paper's sweep, and with a model run the branch that it left open."""
    with working(out) as track:
        from gnnvet.ilp.tasks import export_formats

        formats = export_formats(export or [])
        report = gnnvet.run_paper(
            benchmark,
            profile=profile,
            model=model_of(model, weights),
            explainer=explainer,
            figures=figures,
            learner=learner,
            time_limit=time_limit,
            seed=seed,
            track=track,
        )
        report.save(out, export=formats)
    show(report, out)
