"""The authors' format: one line for each sub-graph, in a file for each level or in a tree with a file for each line.

graph_31; (0, 1); [(0, 1)]; symmetry; contains(graph_31, object_31_0), left_of(object_31_0, object_31_1), ...
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from gnnvet.errors import InputError, unknown
from gnnvet.files import blamed_on, read_text
from gnnvet.paper.benchmark import RELATIONS, Benchmark, SubGraph, Thing

MAX_SUBGRAPHS, MAX_OBJECTS, MAX_BYTES = 20_000, 8, 200_000_000
"""Of a level, of a sub-graph, and of all files."""
_CLASSES = {"symmetry": True, "non-symmetry": False}
_ARGUMENTS = {"contains": 2, "is_a": 2, "has_coordinates": 3, "has_color": 4, "has_relevance": 2}
_FACT = re.compile(r"(\w+)\s*\(([^()]*)\)")


def benchmark_files(benchmark: Benchmark) -> dict[str, str]:
    return {f"{level}.txt": "".join(map(_line, subgraphs)) for level, subgraphs in benchmark.items()}


def _line(subgraph: SubGraph) -> str:
    label = next(name for name, symmetric in _CLASSES.items() if symmetric == subgraph.symmetric)
    facts = "".join(f"{fact}, " for fact in subgraph.facts())
    return f"{subgraph.name}; {tuple(subgraph.things)}; {list(subgraph.edges)}; {label}; {facts}\n"


def read_benchmark(source: Path) -> Benchmark:
    """The levels that are there. A file's level is in its name, or in that of a folder above it."""
    if not source.exists():
        raise InputError(f"{source}: no such folder")
    paths = [source] if source.is_file() else sorted(path for path in source.rglob("*") if path.is_file())
    levels = {path: _level(path, source) for path in paths if path.suffix.lower() == ".txt" and path.name[0] != "."}
    if sum(path.stat().st_size for path, level in levels.items() if level) > MAX_BYTES:
        raise InputError(f"{source}: the files have more than {MAX_BYTES:,} bytes, which is the limit")
    found: dict[str, dict[str, SubGraph]] = defaultdict(dict)
    for path, level in levels.items():
        with blamed_on(path):
            if level is not None:
                _read(read_text(path), level, found[level])
            elif b"has_relevance" in path.read_bytes()[:100_000].lower():
                raise InputError(f"neither its name nor its folder's tells its level: {', '.join(RELATIONS)}")
    if not found:
        raise InputError(
            f"{source}: not the paper's benchmark, which has {', '.join(f'{level}.txt' for level in RELATIONS)}, "
            "or a folder for each level such as concept_x_axis_relations"
        )
    return {
        level: [found[level][name] for name in sorted(found[level], key=lambda name: (len(name), name))]
        for level in RELATIONS
        if level in found
    }


def _level(path: Path, source: Path) -> str | None:
    for name in (path.stem, *reversed(path.relative_to(source).parts[:-1]), source.resolve().name):
        words = re.sub(r"[^a-z]+", "-", f"-{name.lower()}-")
        if levels := [level for level in RELATIONS if f"-{level}-" in words]:
            return levels[0]
    return None


def _read(text: str, level: str, found: dict[str, SubGraph]) -> None:
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip(" \t;,")]
    lines = [(number, line) for number, line in lines if line.lstrip()[0] not in "#%"]
    if not lines:
        raise InputError("it is empty")
    if len(found) + len(lines) > MAX_SUBGRAPHS:
        raise InputError(f"the level {level} has more than {MAX_SUBGRAPHS:,} sub-graphs, which is the limit")
    for number, line in lines:
        with blamed_on(f"line {number}"):
            subgraph = _parse(line.lower(), RELATIONS[level])
            if subgraph.name in found:
                raise InputError(f"{subgraph.name} is given twice")
            found[subgraph.name] = subgraph


def _parse(line: str, relations: Sequence[str]) -> SubGraph:
    fields = [field.strip() for field in line.strip(" \t;").split(";")]
    if len(fields) != 5:
        raise InputError(f"expected name; (nodes); [edges]; class; facts, but there are {len(fields)} fields")
    name, label = fields[0], fields[3].replace("_", "-").replace("symmetric", "symmetry")
    if not re.fullmatch(r"[a-z]\w*", name, re.ASCII):
        raise InputError(f"{name!r} is not a name such as graph_31")
    if label not in _CLASSES:
        raise InputError(unknown("class", fields[3], _CLASSES))
    if rest := _FACT.sub("", fields[4]).replace(",", " ").strip().strip("."):
        raise InputError(f"{rest[:40]!r} is not a fact")
    facts: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for predicate, inside in dict.fromkeys(_FACT.findall(fields[4])):
        arguments = tuple(argument.strip() for argument in inside.split(","))
        if predicate not in _ARGUMENTS and predicate not in relations:
            raise InputError(unknown("predicate for this level:", predicate, [*_ARGUMENTS, *relations]))
        if len(arguments) != _ARGUMENTS.get(predicate, 2):
            raise InputError(f"{predicate}({inside}) should have {_ARGUMENTS.get(predicate, 2)} arguments")
        facts[predicate].append(arguments)

    def value(predicate: str, subject: str) -> tuple[str, ...]:
        values = {arguments[1:] for arguments in facts[predicate] if arguments[0] == subject}
        if len(values) != 1:
            raise InputError(f"{subject} needs one {predicate} fact, but has {len(values)}")
        return values.pop()

    nodes, ends = ([int(number) for number in re.findall(r"\d+", field)] for field in fields[1:3])
    objects = {thing: int(re.sub(r".*\D", "", thing) or -1) for graph, thing in facts["contains"] if graph == name}
    if not nodes or sorted(objects.values()) != sorted(set(nodes)):
        raise InputError(f"{name} lists the nodes {fields[1]}, but contains {', '.join(objects) or 'nothing'}")
    if len(objects) > MAX_OBJECTS:
        raise InputError(f"{name} has {len(objects)} objects; the limit is {MAX_OBJECTS}")
    edges = sorted({(min(pair), max(pair)) for pair in zip(ends[::2], ends[1::2], strict=False)})
    if len(ends) % 2 or any(a == b or not {a, b} <= set(nodes) for a, b in edges):
        raise InputError(f"the edges {fields[2]} are not pairs of the nodes {fields[1]}")
    stated = [(relation, objects.get(a, -1), objects.get(b, -1)) for relation in relations for a, b in facts[relation]]
    for relation, a, b in stated:
        if (min(a, b), max(a, b)) not in edges:
            raise InputError(f"{name} states {relation} of two objects that none of its edges joins")
    things = {
        objects[thing]: _thing(value("is_a", thing)[0], value("has_color", thing), value("has_coordinates", thing))
        for thing in sorted(objects, key=objects.__getitem__)
    }
    relevance = _number(value("has_relevance", name)[0])
    return SubGraph(name, _CLASSES[label], things, tuple(edges), tuple(dict.fromkeys(stated)), relevance)


def _number(text: str) -> float:
    if not math.isfinite(float(text)):
        raise InputError(f"{text} is not a finite number")
    return float(text)


def _thing(shape: str, color: Sequence[str], place: Sequence[str]) -> Thing:
    if not all(part.isdecimal() and int(part) < 256 for part in color):
        raise InputError(f"the colour {', '.join(color)} is not three whole numbers from 0 to 255")
    red, green, blue = map(int, color)
    return Thing(shape.strip("'"), (red, green, blue), *map(_number, place))
