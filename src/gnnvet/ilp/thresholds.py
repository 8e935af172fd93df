"""Moves the thresholds of a rule to where they fit best. The learner's language knows only a few."""

from dataclasses import replace

import numpy as np

from gnnvet.arrays import Array, ranks
from gnnvet.ilp.language import roundest
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.rules import Kind, Rule


def tuned(matcher: Matcher, rule: Rule, graphs: Array, centred: Array, times: int = 1) -> Rule:
    """``centred`` has a row for each graph: columns of mean 0, to be split by holding the rule so often."""
    facts, literals = matcher.facts, list(rule.literals)
    # A matcher of its own, or the shared one would keep these long lists of matches for good.
    matcher = matcher.after(facts)
    for i, literal in enumerate(rule.literals):
        if literal.kind is not Kind.COMPARE:
            continue
        loose = replace(literal, op="<", value=np.inf)
        matches = matcher.matches(Rule((*literals[:i], loose, *literals[i + 1 :])), limit=int(facts.sizes.max()) + 64)
        nodes, sign = matches.nodes(loose), -1 if literal.op == ">=" else 1
        places = np.unique(matcher.link(*nodes.T) if literal.on_edge else nodes[:, 0])
        owner, signed = facts.owner(literal.name)[places], sign * facts.values(literal.name)[places]
        order = np.lexsort((signed, owner))
        deciding = order[ranks(owner[order]) == times - 1]
        values = np.full(len(facts), np.inf)
        values[owner[deciding]] = signed[deciding]
        values = sign * values[graphs]
        order = np.argsort(values, kind="stable")
        ordered, below = values[order], np.arange(1, len(order))
        gap = np.abs(centred[order].cumsum(axis=0)[:-1]).max(axis=1) / np.sqrt(below * below[::-1])
        gap *= (ordered[:-1] < ordered[1:]) & np.isfinite(ordered[:-1]) & np.isfinite(ordered[1:])
        if gap.any():
            literals[i] = replace(literal, value=roundest(*ordered[gap.argmax() : gap.argmax() + 2]))
    return Rule(tuple(dict.fromkeys(literals)))
