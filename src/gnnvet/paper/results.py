"""What the experiment finds. These types are the layout of its report.json."""

from gnnvet.validation.results import Value

FORMAT = 1


class CountedRule(Value):
    name: str
    rule: str
    english: str
    prolog: str
    symmetric: int
    non_symmetric: int
    """The positive examples that it covers, by the class of their figure."""
    negatives: int


class Split(Value):
    threshold: float
    positives: int
    negatives: int
    one_class: bool
    uncovered: int
    covered_negatives: int
    stopped: str
    rules: list[CountedRule]


class PublishedRule(Value):
    """A rule of the paper's Fig. 9, with what the paper says that it covers, and what it covers here."""

    number: int
    level: str
    threshold: float
    english: str
    stated: tuple[int, int]
    symmetric: int
    non_symmetric: int
    negatives: int


class Shares(Value):
    """The relevance of one figure's objects, and of the edges between them."""

    symmetric: bool
    nodes: list[float]
    edges: dict[str, float]


class Agreement(Value):
    """Cohen's kappa of A and B at one threshold: with chance taken over all sub-graphs, and within each size."""

    rules: float
    rules_equal_size: float
    ranking: float
    ranking_equal_size: float


class Baseline(Value):
    """A random explainer's agreement: the mean over its draws, and the highest that 95% of them stay within."""

    mean: Agreement
    high: Agreement
    draws: int


class Way(Value):
    """Rules A for one way of explaining, set beside rules B at the suggested threshold."""

    splits: list[Split]
    rules_a: dict[str, str]
    """By rule name: expected or extra."""
    rules_b: dict[str, str]
    """By rule name: matched, generalised, specialised or missing in A."""
    agreement: Agreement
    random: Baseline


class BetweenWays(Value):
    correlation: float
    correlation_equal_size: float
    """Of the ranks that the two ways give the sub-graphs of a figure."""
    agreement: Agreement


class ExplainedLevel(Value):
    threshold: float
    symmetric_probability: dict[str, float]
    """What the model makes of each of the two figures."""
    shares: list[Shares]
    ways: dict[str, Way]
    between_ways: BetweenWays


class Degraded(Value):
    """The model with noise on its weights, explained on whole figures. Agreements are over all levels."""

    noise: float
    accuracy: float
    with_rules_b: float
    with_intact_model: float
    rules: dict[str, list[CountedRule]]


class UpperBranch(Value):
    explainer: str
    accuracy: float
    """Balanced, on the figures named in ``tested_on``."""
    tested_on: str
    levels: dict[str, ExplainedLevel]
    by_accuracy: list[Degraded]


class PaperFindings(Value):
    format: int = FORMAT
    benchmark: str
    profile: str
    learner: str
    seed: int
    levels: dict[str, list[Split]]
    suggested: dict[str, float | None]
    """The best-balanced threshold of each level; None where every split has one class."""
    shares: dict[str, list[Shares]]
    published: list[PublishedRule]
    upper_branch: UpperBranch | None
