"""The command line. Heavy imports wait inside the commands, so that ``--help`` is quick."""

import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer import Argument, Option

import gnnvet
from gnnvet.errors import InputError, SkippedRowsWarning

if TYPE_CHECKING:
    from gnnvet.graphs.dataset import Dataset
    from gnnvet.progress import Track
    from gnnvet.report.document import Document

T = TypeVar("T")

EXIT_CODES = {"passed": 0, "explored": 0, "failed": 1, "undecided": 3}
BAD_INPUT, CRASH = 2, 70

app = typer.Typer(
    help="Tells whether a graph neural network learned the concept you meant, or a shortcut.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

DataArgument = Annotated[Path, Argument(metavar="DATA", help="Molecules, a table of nodes, or a folder of graphs.")]
LabelOption = Annotated[str | None, Option(metavar="COLUMN", help="The column of a table that holds the label.")]
GroupOption = Annotated[str | None, Option(metavar="COLUMN", help="The slide, patient or scaffold: it is never split.")]
JoinOption = Annotated[str | None, Option(metavar="HOW", help="Joins points: knn:5, radius:30, delaunay, delaunay:50.")]
FeaturizeOption = Annotated[
    str | None, Option(metavar="FUNCTION", help="package.module:function from SMILES or an RDKit molecule to Data.")
]
SchemaOption = Annotated[Path | None, Option(metavar="FILE", help="schema.toml: names for attributes and classes.")]
SeedOption = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
RebuildOption = Annotated[
    str | None, Option(metavar="FUNCTION", help="package.module:function that recomputes derived features.")
]
ReportArgument = Annotated[Path, Argument(help="A folder that check wrote, or its report.json.")]
TaskOption = Annotated[int | None, Option(min=0, help="Which of several outputs and labels, counting from 0.")]
WeightsOption = Annotated[Path | None, Option(metavar="FILE", help="A state dict or safetensors file for the factory.")]
FactsOption = Annotated[bool, Option("--facts", help="Also write facts.pl, the graphs in Prolog.")]
LearnerOption = Annotated[str, Option(metavar="NAME", help="embedded, or aleph: its pack, or the file in ALEPH_PL.")]
TimeLimitOption = Annotated[float, Option(metavar="SECONDS", help="For each of Aleph's tasks.")]
ExportOption = Annotated[
    list[str] | None,
    Option(metavar="FORMAT", help="Also write each learning task for aleph or popper. May be repeated."),
]
_MODEL = Option("--model", metavar="MODEL", help="A folder that train wrote, or package.module:factory.")
_PATTERNS = "symmetry, horizontal-symmetry, red, triangle, two-pairs or deformation."
_EXPLAINERS = (
    "integrated_gradients, saliency, occlusion, gnnexplainer, pgexplainer, gnn_lrp, motifexplainer, graphlime, "
    "pgm_explainer, xgnn, random, or package.module:name of your own."
)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"gnnvet {gnnvet.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@contextmanager
def _working(folder: Path) -> Iterator["Track"]:
    """Progress bars on a terminal, for work whose result goes into the folder."""
    from rich.console import Console
    from rich.progress import Progress

    from gnnvet.files import require_folder

    require_folder(folder)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        progress.add_task("Working", total=None)

        def track(steps: Sequence[T], description: str, /) -> Iterable[T]:
            task = progress.add_task(description)
            yield from progress.track(steps, task_id=task)
            progress.remove_task(task)

        yield track


def _model(source: str | None, weights: Path | None) -> Callable[..., Any] | None:
    if source is None and weights:
        raise InputError("--weights needs --model")
    return None if source is None else gnnvet.load_model(source, weights=weights)


def _function(reference: str | None) -> Callable[..., Any] | None:
    if reference is None:
        return None
    from gnnvet.gnn.storage import find_function

    return find_function(reference)


def _load(data: Path, model: object, featurize: str | None = None, **options: Any) -> "Dataset":
    """Each command tells of skipped rows in its own output."""
    with warnings.catch_warnings(action="ignore", category=SkippedRowsWarning):
        return gnnvet.load_data(data, model=model, featurize=_function(featurize), **options)


def _tell(dataset: "Dataset", text: str) -> None:
    typer.echo("\n".join([*dataset.remarks, text]))


def _show(report: "Document", out: Path) -> None:
    from rich.console import Console

    console = Console(highlight=False, markup=False, emoji=False)
    # Rich exits with 1 when the reader has gone, as with `| head`. That would read as "the model failed".
    with suppress(SystemExit):
        console.print(report.summary())
        console.print(f"\nReport: {out / 'report.html'}", soft_wrap=True)


@app.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Gets a folder for each model.")] = Path("out/demo"),
    seed: SeedOption = 0,
) -> None:
    """Train three accurate models, and tell the sound one from the others."""
    with _working(out) as track:
        from gnnvet.demo import RECIPES, run_demo

        results = list(run_demo(seed=seed, track=track))
        for name, model, report in results:
            gnnvet.save_model(model, out / name / "model")
            report.save(out / name)
    for name, _, report in results:
        typer.secho(f"{name}: {RECIPES[name].story}", bold=True, underline=True)
        _show(report, out / name)
        typer.echo()


@app.command()
def generate(
    pattern: Annotated[str, Argument(metavar="PATTERN", help=_PATTERNS)],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    count: Annotated[int, Option(min=1, max=100_000, help="Figures in each class.")] = 500,
    shortcut: Annotated[str | None, Option(help="A colour or shape to plant in the true class.")] = None,
    counterfactuals: Annotated[bool, Option(help="Also write figures that break one condition each.")] = True,
    images: Annotated[bool, Option(help="Write a PNG beside each CSV.")] = True,
    model: Annotated[str | None, Option(metavar="MODEL", help="With deformation: plot this model's response.")] = None,
    weights: WeightsOption = None,
    seed: SeedOption = 0,
) -> None:
    """Generate Kandinsky figures, with the expectation that decides them."""
    with _working(out) as track:
        from gnnvet.datasets.kandinsky import folder, generate
        from gnnvet.files import write_files

        if out.exists() and any(out.iterdir()):
            raise InputError(f"{out} is not empty; new figures would mix with what is there")
        if model is not None and pattern != "deformation":
            raise InputError("--model goes with the pattern deformation only")
        network, classes = _model(model, weights), ("true", "false", "counterfactual")[: 2 + counterfactuals]
        figures = generate.generate(pattern, count, classes=classes, shortcut=shortcut, seed=seed)
        files = folder.folder_files(figures, images=images, track=track) | {
            "expect.toml": generate.expectation(pattern)
        }
        response = None
        if network is not None:
            response = gnnvet.deformation_response(network, count=count, shortcut=shortcut, seed=seed)
        write_files(out, files | (response.files() if response else {}))
    amounts = ", ".join(f"{len(part)} {name}" for name, part in figures.items())
    typer.echo(f"Wrote figures ({amounts}) and expect.toml to {out}")
    if response:
        _show(response, out)


@app.command()
def init(
    data: DataArgument,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the two files.")] = Path(),
    schema: SchemaOption = None,
    label: LabelOption = None,
    group: GroupOption = None,
    join: JoinOption = None,
    graph: Annotated[str | None, Option(metavar="COLUMN", help="The column that tells a node's graph.")] = None,
    task: TaskOption = None,
    seed: SeedOption = 0,
) -> None:
    """Write a schema.toml and an expect.toml to start from, and list the conditions that rules may use."""
    with _working(out):
        from gnnvet.datasets.starter import starter
        from gnnvet.files import write_files

        given = gnnvet.Schema() if schema is None else gnnvet.Schema.load(schema)
        given = given.model_copy(update={"graph": graph or given.graph})
        dataset = _load(data, None, schema=given, label=label, group=group, join=join, task=task)
        files, conditions = starter(dataset)
        kept = [name for name in files if (out / name).exists()]
        write_files(out, {name: text for name, text in files.items() if name not in kept})
    lines = [f"  {text:40} {values}".rstrip() for text, values in conditions]
    lines += [f"{'Kept your' if name in kept else 'Wrote'} {out / name}" for name in files]
    _tell(dataset, "\n".join([f"{len(dataset):,} graphs. Rules may use:", *lines]))


@app.command()
def train(
    data: DataArgument,
    out: Annotated[Path, Option(metavar="MODEL", help="The folder for the model.")] = Path("out/model"),
    arch: Annotated[str, Option(help="gcn, gin or gine.")] = "gine",
    schema: SchemaOption = None,
    label: LabelOption = None,
    group: GroupOption = None,
    join: JoinOption = None,
    task: TaskOption = None,
    epochs: Annotated[int | None, Option(min=1, help="By default, as many as make about 1,500 steps.")] = None,
    hidden: Annotated[int, Option(min=1, help="The width of each layer.")] = 64,
    layers: Annotated[int, Option(min=1, help="Message-passing layers.")] = 3,
    seed: SeedOption = 0,
) -> None:
    """Train a model on 70% of the graphs; 10% choose the epoch and 20% test it."""
    with _working(out) as track:
        dataset = _load(data, None, schema=schema, label=label, group=group, join=join, task=task)
        model = gnnvet.train(
            dataset, arch=arch.lower(), epochs=epochs, hidden=hidden, layers=layers, seed=seed, track=track
        )
        gnnvet.save_model(model, out)
    measure = "Accuracy" if dataset.values is None else "R²"
    _tell(
        dataset, f"{measure}: {', '.join(f'{part} {score:.1%}' for part, score in model.scores.items())}\nModel: {out}"
    )


@app.command()
def explain(
    data: DataArgument,
    model: Annotated[str, _MODEL],
    out: Annotated[Path, Option(metavar="FILE", help="A table if it ends in .csv or .tsv, else safetensors.")],
    explainer: Annotated[str, Option(metavar="NAME", help=_EXPLAINERS)] = "integrated_gradients",
    schema: SchemaOption = None,
    label: LabelOption = None,
    join: JoinOption = None,
    featurize: FeaturizeOption = None,
    task: TaskOption = None,
    weights: WeightsOption = None,
    seed: SeedOption = 0,
) -> None:
    """Score the nodes and edges of every graph for the model's prediction."""
    with _working(out.parent) as track:
        from gnnvet.datasets.relevance_files import write_relevance

        if out.is_dir():
            raise InputError(f"{out} is a folder, but --out names a file")
        network = gnnvet.load_model(model, weights=weights)
        dataset = _load(data, network, featurize, schema=schema, label=label, join=join, task=task)
        relevance = gnnvet.explain(network, dataset, explainer=explainer, task=task, seed=seed, track=track)
        write_relevance(relevance, dataset, out)
    _tell(dataset, f"Wrote the relevance of {len(relevance)} graphs to {out}")


@app.command()
def check(
    data: DataArgument,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")] = Path("out/report"),
    model: Annotated[str | None, _MODEL] = None,
    relevance: Annotated[Path | None, Option(metavar="FILE", help="From explain, or a table of weights.")] = None,
    expect: Annotated[Path | None, Option(metavar="FILE", help="expect.toml: what the model should use.")] = None,
    explainer: Annotated[list[str] | None, Option(metavar="NAME", help=f"{_EXPLAINERS} Several are compared.")] = None,
    schema: SchemaOption = None,
    label: LabelOption = None,
    group: GroupOption = None,
    join: JoinOption = None,
    featurize: FeaturizeOption = None,
    task: TaskOption = None,
    weights: WeightsOption = None,
    rebuild: RebuildOption = None,
    margin: Annotated[float, Option(help="The least change of probability that counts as an effect.")] = 0.05,
    facts: FactsOption = False,
    learner: LearnerOption = "embedded",
    time_limit: TimeLimitOption = 60,
    export: ExportOption = None,
    seed: SeedOption = 0,
) -> None:
    """Check a model against expectations, and discover what else it goes by.

    Exits with 0 when it passes or only discovers, 1 when it fails, 2 on bad input, 3 when the evidence cannot decide.
    """
    with _working(out) as track:
        from gnnvet.ilp.tasks import export_formats

        formats = export_formats(export or [])
        if model is None and (weights or rebuild):
            raise InputError("--weights and --rebuild need --model")
        expectations = None if expect is None else gnnvet.Expectations.load(expect)
        network, function = _model(model, weights), _function(rebuild)
        report = gnnvet.check(
            network,
            _load(data, network, featurize, schema=schema, label=label, group=group, join=join, task=task),
            expect=expectations,
            explainer=explainer or None,
            relevance=relevance,
            task=task,
            rebuild=function,
            margin=margin,
            learner=learner,
            time_limit=time_limit,
            seed=seed,
            track=track,
        )
        report.save(out, facts=facts, export=formats)
    _show(report, out)
    raise typer.Exit(EXIT_CODES[report.outcome])


@app.command()
def rules(
    data: DataArgument,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")] = Path("out/rules"),
    model: Annotated[str | None, _MODEL] = None,
    schema: SchemaOption = None,
    label: LabelOption = None,
    group: GroupOption = None,
    join: JoinOption = None,
    featurize: FeaturizeOption = None,
    task: TaskOption = None,
    weights: WeightsOption = None,
    max_rules: Annotated[int, Option(min=1, help="At most so many rules.")] = 30,
    facts: FactsOption = False,
    seed: SeedOption = 0,
) -> None:
    """Learn a short set of weighted rules for the labels, or for a model's predictions."""
    with _working(out) as track:
        network = _model(model, weights)
        dataset = _load(data, network, featurize, schema=schema, label=label, group=group, join=join, task=task)
        found = gnnvet.learn_rules(dataset, model=network, max_rules=max_rules, task=task, seed=seed, track=track)
        found.save(out, facts=facts)
    _show(found, out)


@app.command()
def repair(
    data: DataArgument,
    model: Annotated[str, _MODEL],
    expect: Annotated[Path, Option(metavar="FILE", help="expect.toml, with a forbidden or a necessary concept.")],
    out: Annotated[Path, Option(metavar="MODEL2", help="The folder for the repaired copy.")] = Path("out/repaired"),
    schema: SchemaOption = None,
    label: LabelOption = None,
    group: GroupOption = None,
    join: JoinOption = None,
    featurize: FeaturizeOption = None,
    task: TaskOption = None,
    weights: WeightsOption = None,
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
    with _working(out) as track:
        from gnnvet.datasets.graph_files import dataset_file
        from gnnvet.files import write_files
        from gnnvet.gnn.architectures import Classifier
        from gnnvet.gnn.storage import model_files, weights_file

        if out.resolve() == Path(model).resolve() or (
            weights and weights.resolve() == out.resolve() / "model.safetensors"
        ):
            raise InputError(f"{out} holds the model that is to be repaired; give --out another folder")
        expectations, network = gnnvet.Expectations.load(expect), _model(model, weights)
        dataset = _load(data, network, featurize, schema=schema, label=label, group=group, join=join, task=task)
        result = gnnvet.repair_with_report(
            network,
            dataset,
            expect=expectations,
            task=task,
            rebuild=_function(rebuild),
            steps=steps,
            rate=rate,
            seed=seed,
            track=track,
        )
        ours = isinstance(result.model, Classifier)
        files = (model_files if ours else weights_file)(result.model) | result.report.files()
        write_files(out, files | ({"examples.safetensors": dataset_file(result.examples)} if examples else {}))
    _show(result.report, out)
    typer.echo(f"Model: {out}" if ours else f"Weights: {out / 'model.safetensors'}")
    raise typer.Exit(bool(result.faults))


@app.command()
def freeze(
    report: ReportArgument,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path("expect.toml"),
    force: Annotated[bool, Option("--force", help="Replace the file if it is there.")] = False,
    seed: SeedOption = 0,
) -> None:
    """Write a report's expectations and discoveries as an expect.toml, for later versions of the model."""
    from gnnvet.files import write_files

    if out.exists() and not force:
        raise InputError(f"{out} is there already; give --force to replace it")
    write_files(out.parent, {out.name: gnnvet.load_report(report).freeze()})
    typer.echo(f"Wrote {out}")


@app.command()
def diff(
    before: ReportArgument,
    after: ReportArgument,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write the comparison as a report.")] = None,
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown.")] = False,
    seed: SeedOption = 0,
) -> None:
    """Show what changed between two reports."""
    if out is not None and out.resolve() in [
        p.resolve() if p.is_dir() else p.resolve().parent for p in (before, after)
    ]:
        raise InputError(f"{out} holds one of the two reports; give --out another folder")
    changes = gnnvet.load_report(after).changes_since(gnnvet.load_report(before))
    if out is not None:
        changes.save(out)
    typer.echo(changes.to_markdown() if markdown else repr(changes))


@app.command()
def paper(
    benchmark: Annotated[
        Path | None, Argument(metavar="[BENCHMARK_DIR]", help="The authors' files. Without them, it is generated.")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")] = Path("out/paper"),
    profile: Annotated[
        str | None, Option(metavar="NAME|FILE", help="The human's relevance: authors, assumptions, or a TOML file.")
    ] = None,
    model: Annotated[str | None, _MODEL] = None,
    weights: WeightsOption = None,
    explainer: Annotated[str | None, Option(metavar="NAME", help=_EXPLAINERS)] = None,
    figures: Annotated[
        Path | None, Option(metavar="DIR", help="A Kandinsky folder on which to measure the model's accuracy.")
    ] = None,
    learner: LearnerOption = "embedded",
    time_limit: TimeLimitOption = 60,
    export: ExportOption = None,
    seed: SeedOption = 0,
) -> None:
    """Reproduce the paper's sweep, and with a model run the branch that it left open."""
    with _working(out) as track:
        from gnnvet.ilp.tasks import export_formats

        formats = export_formats(export or [])
        report = gnnvet.run_paper(
            benchmark,
            profile=profile,
            model=_model(model, weights),
            explainer=explainer,
            figures=figures,
            learner=learner,
            time_limit=time_limit,
            seed=seed,
            track=track,
        )
        report.save(out, export=formats)
    _show(report, out)


def main() -> None:
    try:
        app(prog_name="gnnvet")
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT)
    except Exception:
        # Python's own exit code, 1, would read as "the model failed".
        traceback.print_exc()
        sys.exit(CRASH)
