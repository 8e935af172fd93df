"""A learning task, as the files that Aleph and Popper read.

Both get the embedded learner's language: each literal, with its value or threshold, is one predicate of facts.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gnnvet.arrays import Array, owners
from gnnvet.errors import InputError, unknown
from gnnvet.ilp.examples import Examples, all_pairs
from gnnvet.ilp.export import ENCODING
from gnnvet.logic.prolog import comment
from gnnvet.logic.rules import Kind, Literal

ALEPH_SETTINGS = {"clauselength": 8, "nodes": 2000, "i": 3, "minpos": 2, "search": "heuristic"}
"""The best that were found for the paper's benchmark."""


@dataclass(frozen=True, eq=False)
class Task:
    """To tell the positive examples from the others at ``index``, with rules of at least this precision."""

    examples: Examples
    positive: Array
    index: Array
    precision: float = 1.0

    @cached_property
    def _chosen(self) -> Examples:
        return self.examples.take(self.index)

    @cached_property
    def predicates(self) -> dict[str, Literal]:
        """The literals that hold somewhere; of those with the same facts, the first.

        A number keeps their names apart from each other and from built-ins.
        """
        language, distinct = self.examples.language, dict[tuple[bool, bytes], Literal]()
        for literal in (*language.on_nodes, *language.on_pairs):
            holds = self._chosen.holds(literal)
            if literal.variables[0] == "A" and literal.kind is not Kind.NODE and holds.any():
                distinct.setdefault((literal.unary, holds.tobytes()), literal)
        texts = (
            re.sub(r"\bA\b|\bB\b", "", str(literal)).replace(">=", "from").replace("<", "below")
            for literal in distinct.values()
        )
        names = (re.sub(r"[^a-z0-9]+", "_", f"p{i} {text}".lower()).strip("_") for i, text in enumerate(texts, 1))
        return dict(zip(names, distinct.values(), strict=True))

    @cached_property
    def background(self) -> str:
        chosen = self._chosen
        sections = [comment("\n".join(f"{name}: {literal}" for name, literal in self.predicates.items()))]
        sections += [f"contains(e{e}, n{n})." for n, e in enumerate(self.index[chosen.example].tolist())]
        sections += _facts("diff", *all_pairs(chosen.slot_ptr))
        for name, literal in self.predicates.items():
            places = np.flatnonzero(chosen.holds(literal))
            sections += _facts(
                name, *([places] if literal.unary else [owners(chosen.ptr)[places], chosen.partners[places]])
            )
        return "\n".join(sections)

    def instances(self, positive: bool, form: str = "{}") -> Iterator[str]:
        return (
            f"{form.format(f'relevant(e{i})')}." for i in self.index[self.positive[self.index] == positive].tolist()
        )


def _facts(name: str, *columns: Array) -> list[str]:
    return [f"{name}({', '.join(f'n{node}' for node in row)})." for row in np.stack(columns, axis=1).tolist()]


def _lines(*parts: str | Iterable[str]) -> str:
    return "".join(f"{line}\n" for part in parts for line in ([part] if isinstance(part, str) else part))


def aleph_files(task: Task) -> dict[str, str]:
    """``task.b``, ``task.f`` and ``task.n`` for classic Aleph, and all three as ``task.pl`` for SWI-Prolog's pack."""
    noise = {"noise": 0} if task.precision == 1 else {"noise": len(task.index), "minacc": round(task.precision, 3)}
    body = {"contains": "*, contains(+example, -node)", "diff": "1, diff(+node, +node)"}
    body |= {
        name: f"1, {name}(+node)" if literal.unary else f"*, {name}(+node, -node)"
        for name, literal in task.predicates.items()
    }
    bias = [":- modeh(1, relevant(+example)).", *(f":- modeb({mode})." for mode in body.values())]
    bias += [f":- determination(relevant/1, {name}/{mode.count(',')})." for name, mode in body.items()]

    def settings(predicate: str) -> list[str]:
        return [f":- {predicate}({key}, {value})." for key, value in (ALEPH_SETTINGS | noise).items()]

    parts = {"bg": task.background, "in_pos": _lines(task.instances(True)), "in_neg": _lines(task.instances(False))}
    pack = [":- (current_module(aleph) -> true ; use_module(library(aleph))).", ":- aleph.", *settings("aleph_set")]
    sections = (f":- begin_{name}.\n{text.rstrip()}\n:- end_{name}." for name, text in parts.items())
    return {
        "task.b": _lines(ENCODING, settings("set"), bias, task.background),
        "task.f": parts["in_pos"],
        "task.n": parts["in_neg"],
        "task.pl": _lines(ENCODING, pack, bias, sections),
    }


def popper_files(task: Task) -> dict[str, str]:
    types = {"contains": "example,node", "diff": "node,node"}
    types |= {name: "node," if literal.unary else "node,node" for name, literal in task.predicates.items()}
    bias = ["max_vars(5).", "max_body(7).", "head_pred(relevant,1).", "type(relevant,(example,))."]
    for name, signature in types.items():
        bias += [f"body_pred({name},{len(signature.strip(',').split(','))}).", f"type({name},({signature}))."]
    bias.append(":- clause(C), #count{V : var_type(C,V,example)} != 1.")
    return {
        "bk.pl": _lines(task.background),
        "exs.pl": _lines(task.instances(True, "pos({})"), task.instances(False, "neg({})")),
        "bias.pl": _lines(bias),
    }


WRITERS: Mapping[str, Callable[[Task], dict[str, str]]] = {"aleph": aleph_files, "popper": popper_files}


def export_formats(given: str | Iterable[str]) -> list[str]:
    formats = [str(name).lower() for name in ([given] if isinstance(given, str) else given)]
    for name in formats:
        if name not in WRITERS:
            raise InputError(unknown("export format", name, WRITERS))
    return formats


def exported(tasks: Mapping[str, Task], formats: str | Iterable[str]) -> dict[str, str]:
    """A folder for each format, and in it one for each task."""
    return {
        f"{name}/{folder}/{file}": text
        for name in export_formats(formats)
        for folder, task in tasks.items()
        for file, text in WRITERS[name](task).items()
    }
