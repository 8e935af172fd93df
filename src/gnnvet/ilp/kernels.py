"""The compiled loops. They share a file because Numba's cache does not notice a change in another one.

All are serial and release the GIL. Those whose work can explode take a budget and report when it ran out.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from gnnvet.arrays import Array

F = TypeVar("F", bound=Callable[..., Any])

LINK, ARC, SAME, MIRRORED, LESS, NEAR, ALIGNED = range(7)
"""Tests on two nodes. A test is a row (operation, variable, variable, column, column) and a row of numbers."""
NUMBERS = 7


def kernel(function: F) -> F:
    try:
        return cast(F, njit(cache=True, nogil=True)(function))
    except RuntimeError:  # No folder for the cache can be written.
        return cast(F, njit(nogil=True)(function))


@kernel
def adjacency(ends: Array, nodes: int) -> tuple[Array, Array, Array]:
    """Each node's neighbours and the links to them, without loops."""
    ptr = np.zeros(nodes + 2, np.int64)
    for link in range(len(ends)):
        if ends[link, 0] != ends[link, 1]:
            ptr[ends[link, 0] + 2] += 1
            ptr[ends[link, 1] + 2] += 1
    for node in range(nodes):
        ptr[node + 2] += ptr[node + 1]
    neighbours, links = np.empty(ptr[-1], np.int64), np.empty(ptr[-1], np.int64)
    for link in range(len(ends)):
        if ends[link, 0] != ends[link, 1]:
            for side in range(2):
                place = ptr[ends[link, side] + 1]
                neighbours[place], links[place] = ends[link, 1 - side], link
                ptr[ends[link, side] + 1] += 1
    return ptr[:-1], neighbours, links


@kernel
def _place(ptr: Array, neighbours: Array, a: int, b: int) -> int:
    for place in range(ptr[a], ptr[a + 1]):
        if neighbours[place] == b:
            return place
    return -1


@kernel
def _link(ptr: Array, neighbours: Array, links: Array, a: int, b: int) -> int:
    if ptr[a + 1] - ptr[a] > ptr[b + 1] - ptr[b]:
        a, b = b, a
    place = _place(ptr, neighbours, a, b)
    return links[place] if place >= 0 else -1


@kernel
def find_links(ptr: Array, neighbours: Array, links: Array, a: Array, b: Array) -> Array:
    found = np.empty(len(a), np.int64)
    for i in range(len(a)):
        found[i] = _link(ptr, neighbours, links, a[i], b[i])
    return found


@kernel
def _sign(value: float, tolerance: float) -> int:
    return (value > tolerance) - (value < -tolerance)


@kernel
def _related(values: Array, tests: Array, numbers: Array, t: int, a: int, b: int) -> bool:
    op, tolerance, number = tests[t, 0], numbers[t, 0], numbers[t, 1]
    first, second = values[a, tests[t, 3]], values[b, tests[t, 3]]
    if op == SAME:
        return abs(first - second) <= tolerance
    if op == MIRRORED:
        return abs(first + second - number) <= tolerance
    if op == LESS:
        return (second - first) * number > tolerance
    across, up = second - first, values[b, tests[t, 4]] - values[a, tests[t, 4]]
    if op == NEAR:
        return across * across + up * up <= number
    if _sign(across, tolerance) != number or _sign(up, numbers[t, 2]) != numbers[t, 3]:
        return False
    width, height = abs(numbers[t, 5] - first), abs(numbers[t, 6] - values[a, tests[t, 4]])
    steep = _sign(abs(up) * width - abs(across) * height, numbers[t, 2] * width + tolerance * height)
    return number * numbers[t, 3] == 0 or steep == numbers[t, 4]


@kernel
def related(values: Array, tests: Array, numbers: Array, a: Array, b: Array) -> Array:
    holds = np.empty(len(a), np.bool_)
    for i in range(len(a)):
        holds[i] = _related(values, tests, numbers, 0, a[i], b[i])
    return holds


@kernel
def in_ring(ptr: Array, neighbours: Array, size: int, budget: int) -> tuple[Array, bool]:
    """The nodes on a chordless cycle of this size, found by growing chordless paths from each lowest node."""
    nodes = len(ptr) - 1
    found = np.zeros(nodes, np.bool_)
    path, cursor = np.empty(size, np.int64), np.empty(size, np.int64)
    for start in range(nodes):
        path[0], cursor[0], depth = start, ptr[start], 0
        while depth >= 0:
            if cursor[depth] == ptr[path[depth] + 1]:
                depth -= 1
                continue
            node = neighbours[cursor[depth]]
            cursor[depth] += 1
            budget -= 1
            if budget < 0:
                return found, False
            fits, closes = node > start and ptr[node + 1] - ptr[node] > 1, depth + 2 == size
            for earlier in range(depth):
                if fits:
                    touches = _place(ptr, neighbours, node, path[earlier]) >= 0
                    fits = node != path[earlier] and touches == (closes and earlier == 0)
            if fits and closes:
                found[node] = True
                for earlier in range(size - 1):
                    found[path[earlier]] = True
            elif fits:
                depth += 1
                path[depth], cursor[depth] = node, ptr[node]
    return found, True


@kernel
def match(
    node_ptr: Array,
    ptr: Array,
    neighbours: Array,
    links: Array,
    values: Array,
    allowed: Array,
    allowed_links: Array,
    anchors: Array,
    test_ptr: Array,
    tests: Array,
    numbers: Array,
    limit: int,
    budget: int,
    rows: Array,
    counts: Array,
    graph: int,
) -> tuple[int, int]:
    """Backtrack over the variables in order, from ``graph`` on, writing up to ``limit`` matches a graph.

    Variable v takes the nodes in ``allowed[v]``: neighbours of its anchor, or any node where that is -1.
    Stops before the graph in which ``rows`` or the budget runs out; returns that graph and the rows written.
    """
    variables = len(anchors)
    binding, cursor, stop = np.empty(variables, np.int64), np.empty(variables, np.int64), np.empty(variables, np.int64)
    written = 0
    while graph < len(counts) and written + limit <= len(rows):
        found, depth = 0, 0
        cursor[0], stop[0] = node_ptr[graph], node_ptr[graph + 1]
        while depth >= 0 and found < limit:
            if cursor[depth] == stop[depth]:
                depth -= 1
                continue
            node = cursor[depth] if anchors[depth] < 0 else neighbours[cursor[depth]]
            cursor[depth] += 1
            budget -= 1
            if budget < 0:
                return graph, written
            if not allowed[depth, node]:
                continue
            binding[depth] = node
            fits = True
            for earlier in range(depth):
                fits = fits and binding[earlier] != node
            for t in range(test_ptr[depth], test_ptr[depth + 1]):
                if fits:
                    a, b = binding[tests[t, 1]], binding[tests[t, 2]]
                    if tests[t, 0] == LINK:
                        link = _link(ptr, neighbours, links, a, b)
                        fits = link >= 0 and allowed_links[t, link]
                    elif tests[t, 0] == ARC:
                        link = _place(ptr, neighbours, a, b)
                        fits = link >= 0 and allowed_links[t, link]
                    else:
                        fits = _related(values, tests, numbers, t, a, b)
            if fits and depth == variables - 1:
                for v in range(variables):
                    rows[written + found, v] = binding[v]
                found += 1
            elif fits:
                depth += 1
                if anchors[depth] < 0:
                    cursor[depth], stop[depth] = node_ptr[graph], node_ptr[graph + 1]
                else:
                    cursor[depth], stop[depth] = ptr[binding[anchors[depth]]], ptr[binding[anchors[depth]] + 1]
        counts[graph] = found
        written += found
        graph += 1
    return graph, written


@kernel
def refine(rows: Array, ptr: Array, partners: Array, masks: Array, a: int, b: int, bit: int, out: Array) -> int:
    """Write the rows in which pair literal ``bit`` holds from variable a to b, which may be a new variable.

    Returns their number, or -1 if ``out`` is too short.
    """
    variables, written = rows.shape[1], 0
    for row in range(len(rows)):
        for place in range(ptr[rows[row, a]], ptr[rows[row, a] + 1]):
            fits = (masks[place] >> np.uint64(bit)) & np.uint64(1) != 0
            if b < variables:
                fits = fits and partners[place] == rows[row, b]
            else:
                for v in range(variables):
                    fits = fits and partners[place] != rows[row, v]
            if fits:
                if written == len(out):
                    return -1
                for v in range(variables):
                    out[written, v] = rows[row, v]
                out[written, b] = partners[place]
                written += 1
    return written


@kernel
def survey(
    rows: Array, example: Array, unary: Array, ptr: Array, partners: Array, masks: Array, growing: Array, cover: Array
) -> None:
    """Set in ``cover[word, candidate]`` the examples that each refinement of a pattern covers, in one pass.

    Candidates come in groups of 64: for each variable, its node literals; for each ordered pair of variables,
    their pair literals; for each variable and each pair literal in ``growing``, the node literals of a new partner.
    """
    variables, words = rows.shape[1], unary.shape[1]
    pairs_at, new_at = variables * words, variables * words + variables * variables
    seen = np.zeros(cover.shape[1] // 64, np.uint64)
    one = np.uint64(1)
    for row in range(len(rows)):
        for v in range(variables):
            node = rows[row, v]
            for word in range(words):
                seen[v * words + word] |= unary[node, word]
            for place in range(ptr[node], ptr[node + 1]):
                partner, bound = partners[place], _variable(rows, row, partners[place])
                if bound > v:
                    seen[pairs_at + v * variables + bound] |= masks[place]
                elif bound < 0:
                    for g in range(len(growing)):
                        if (masks[place] >> np.uint64(growing[g])) & one:
                            for word in range(words):
                                seen[new_at + (v * len(growing) + g) * words + word] |= unary[partner, word]
        current = example[rows[row, 0]]
        if row + 1 == len(rows) or example[rows[row + 1, 0]] != current:
            flag = one << np.uint64(current & 63)
            for word in range(len(seen)):
                bits = seen[word]
                seen[word] = 0
                while bits:
                    cover[current >> 6, word * 64 + np.int64(trailing_zeros(bits))] |= flag
                    bits &= bits - one


@kernel
def tally(
    rows: Array,
    example: Array,
    unary: Array,
    ptr: Array,
    partners: Array,
    masks: Array,
    growing: Array,
    widths: Array,
    counts: Array,
) -> None:
    """Add to ``counts[example, candidate]`` the matches of each refinement.

    The candidates are those of ``survey``, in groups as wide as there are node literals and pair literals.
    """
    variables, one = rows.shape[1], np.uint64(1)
    pairs_at = variables * widths[0]
    new_at = pairs_at + variables * variables * widths[1]
    for row in range(len(rows)):
        current = example[rows[row, 0]]
        for v in range(variables):
            node = rows[row, v]
            for word in range(unary.shape[1]):
                _add_bits(counts, current, v * widths[0] + 64 * word, unary[node, word])
            for place in range(ptr[node], ptr[node + 1]):
                partner, bound = partners[place], _variable(rows, row, partners[place])
                if bound > v:
                    _add_bits(counts, current, pairs_at + (v * variables + bound) * widths[1], masks[place])
                elif bound < 0:
                    for g in range(len(growing)):
                        if (masks[place] >> np.uint64(growing[g])) & one:
                            start = new_at + (v * len(growing) + g) * widths[0]
                            for word in range(unary.shape[1]):
                                _add_bits(counts, current, start + 64 * word, unary[partner, word])


@kernel
def _add_bits(counts: Array, row: int, start: int, bits: Any) -> None:
    while bits:
        counts[row, start + np.int64(trailing_zeros(bits))] += 1
        bits &= bits - np.uint64(1)


@kernel
def _variable(rows: Array, row: int, node: int) -> int:
    for variable in range(rows.shape[1]):
        if rows[row, variable] == node:
            return variable
    return -1


@kernel
def _narrowest(tuples: Array, parent: Array, column: Array, pattern: int, rows: Array) -> int:
    """Write the tuples that have all the columns on the way from a pattern back to the first; return their number."""
    found = 0
    for word in range(tuples.shape[1]):
        bits, step = tuples[-1, word], pattern
        while step > 0:
            bits &= tuples[column[step], word]
            step = parent[step]
        while bits:
            rows[found] = word * 64 + np.int64(trailing_zeros(bits))
            found += 1
            bits &= bits - np.uint64(1)
    return found


@kernel
def enumerate_patterns(
    tuples: Array,
    ptr: Array,
    true: Array,
    example: Array,
    keys: Array,
    mentions: Array,
    mention_keys: Array,
    min_cover: int,
    max_literals: int,
    budget: int,
    patterns: Array,
    cover: Array,
) -> int:
    """Breadth first, one shortest pattern for each set of tuples, up to the order of the variables.

    ``tuples[c]`` has a bit for each tuple in which column c holds, and its last row one for every tuple.
    ``true[ptr[t]:ptr[t + 1]]`` are the columns of tuple t. A set of tuples is known by the sum of their ``keys``,
    of which each order of the variables has a column. Writes the parent, the added column, the length and the mentioned
    variables of each pattern, and what it covers. Returns their number, or -1 if the budget or the room ran out.
    """
    parent, column, length, mentioned = patterns[0], patterns[1], patterns[2], patterns[3]
    rows, variants = np.empty(len(example), np.int64), np.empty(keys.shape[1], np.uint64)
    sums, covered = np.zeros(len(mentions), np.uint64), np.zeros(len(mentions), np.int64)
    last = np.full(len(mentions), -1)
    seen = {np.uint64(0)}
    pattern, count = 0, 1
    while pattern < count and length[pattern] < max_literals:
        for i in range(_narrowest(tuples, parent, column, pattern, rows)):
            row = rows[i]
            budget -= ptr[row + 1] - ptr[row]
            for place in range(ptr[row], ptr[row + 1]):
                c = true[place]
                sums[c] += keys[row, 0]
                covered[c] += last[c] != example[row]
                last[c] = example[row]
        for c in range(len(mentions)):
            names = mentioned[pattern] | mentions[c]
            if covered[c] >= min_cover and sums[c] + mention_keys[names, 0] not in seen:
                if count == len(parent) or budget < 0:
                    return -1
                parent[count], column[count], length[count], mentioned[count] = pattern, c, length[pattern] + 1, names
                for order in range(len(variants)):
                    variants[order] = mention_keys[names, order]
                for i in range(_narrowest(tuples, parent, column, count, rows)):
                    row = rows[i]
                    budget -= len(variants)
                    cover[count, example[row] >> 6] |= np.uint64(1) << np.uint64(example[row] & 63)
                    for order in range(len(variants)):
                        variants[order] += keys[row, order]
                for order in range(len(variants)):
                    seen.add(variants[order])
                count += 1
            sums[c], covered[c], last[c] = 0, 0, -1
        budget -= len(mentions) + tuples.shape[1] * length[pattern]
        pattern += 1
    return count
