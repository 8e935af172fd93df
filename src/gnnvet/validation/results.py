"""What a check finds. These types are the layout of report.json."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict

FORMAT = 1


class Verdict(StrEnum):
    USED = "used"
    PARTLY_USED = "partly_used"
    UNUSED = "unused"
    OPPOSED = "opposed"
    INCONCLUSIVE = "inconclusive"
    NOT_TESTED = "not_tested"


class Role(StrEnum):
    EXPECTED = "expected"
    FORBIDDEN = "forbidden"
    DISCOVERED = "discovered"


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNDECIDED = "undecided"
    EXPLORED = "explored"


class Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Estimate(Value):
    value: float
    low: float
    high: float


class Effect(Estimate):
    """How much probability the class loses when a condition is broken."""

    graphs: int
    flipped: float
    """The share of predictions that differ between the control and the broken graph."""


class EditResult(Value):
    edit: str
    context: str
    keeps_counts: bool
    effect: Effect
    broken: float
    control: float
    """The mean change from the unedited graph, for the broken graph and for its control."""


class ConditionResult(Value):
    literal: str
    english: str
    within: str = ""
    """The not, count or every that it is part of."""
    verdict: Verdict
    effect: Effect | None = None
    note: str = ""
    edits: list[EditResult] = []


class DrawnNode(Value):
    values: dict[str, str | float]
    variable: str = ""
    changed: bool = False


class DrawnEdge(Value):
    ends: tuple[int, int]
    values: dict[str, str | float]
    matched: bool
    changed: bool = False


class Drawing(Value):
    """One match in its graph, or in the part of a large graph around it."""

    graph: int
    name: str = ""
    label: str | None
    predicted: str | None
    cropped: bool
    nodes: list[DrawnNode]
    edges: list[DrawnEdge]


class Example(Value):
    """One graph before and after an edit that had a typical effect, with the probabilities of one class."""

    before: Drawing
    after: Drawing
    edit: str
    supports: str
    probabilities: tuple[float, float]


class ConceptResult(Value):
    name: str
    role: Role
    supports: str | None
    verdict: Verdict
    rule: str
    english: str
    prolog: str | None = None
    attribute: str | None = None
    smarts: str | None = None
    matches: int | None = None
    """The graphs that hold the rule."""
    effect: Effect | None = None
    conditions: list[ConditionResult] = []
    note: str = ""
    outweighs: bool = False
    allowed: bool = False
    example: Example | None = None
    drawings: list[Drawing] = []


class LearnedRule(Value):
    name: str
    rule: str
    english: str
    prolog: str
    positives: int
    negatives: int
    """The more relevant and the less relevant test sub-graphs that it covers."""
    confirmed: bool | None = None
    """Where explainers are compared: whether breaking the rule surely lowers the class's probability."""
    drawings: list[Drawing] = []


class RuleSet(Value):
    """Rules for the more relevant sub-graphs of one class: branch A from an explainer, B from the expectations."""

    branch: str
    source: str
    supports: str
    rules: list[LearnedRule]
    positives: int
    negatives: int
    uncovered: int
    """More relevant, less relevant, and more relevant but uncovered sub-graphs of the test part."""
    stopped: str
    threshold: float = 0.75
    """The share of its peers that a more relevant sub-graph outranks."""


class Comparison(Value):
    source: str
    supports: str
    rules_b: dict[str, str]
    """By rule name: matched, generalised, specialised or missing in A."""
    rules_a: dict[str, str]
    """By rule name: expected or extra."""
    subgraphs: int
    agreement: Estimate | None
    ranking_agreement: Estimate | None
    """Cohen's kappa among sub-graphs of equal size: of what the two rule sets cover, and of the two rankings."""
    a_predicts_b: float | None
    b_predicts_a: float | None
    """Balanced accuracy of one branch's rules on the other's ranking."""


class Share(Value):
    """Of a source's absolute relevance for a class. It is negative where the relevance speaks against the class."""

    name: str
    share: float


class Highlights(Value):
    """The attributes, and the kinds of walk, that get most relevance."""

    source: str
    supports: str
    attributes: list[Share]
    walks: list[Share]


class Prototype(Value):
    source: str
    supports: str
    probability: float
    drawing: Drawing
    candidates: list[str]
    """Its largest parts that occur in the data, as rules. They were tested as discoveries."""


class Blame(StrEnum):
    NEITHER = "neither"
    MODEL = "model"
    EXPLAINER = "explainer"
    BOTH = "both"


class ExplainerResult(Value):
    """Agreements are Cohen's kappa between rankings of sub-graphs."""

    source: str
    faithfulness: Estimate | None
    """How much more probability the class loses without the most relevant nodes than without random ones."""
    rules: int
    confirmed: int | None
    with_expectations: Estimate | None
    with_others: dict[str, float | None]
    across_seeds: float | None
    with_random_weights: float | None
    surviving: int | None
    """The rules that still describe the relevance when the weights are random."""
    wrong: Blame | None
    diagnosis: str


class ModelResult(Value):
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    majority: float | None = None
    graphs: int = 0
    held_out: bool = False
    """Whether these graphs are known not to have been trained on."""
    beats_chance: bool | None = None
    correlation: float | None = None
    unit: float | None = None
    """In regression: Pearson's correlation with the labels, and the change of the output that is an effect of 1."""


class Predictor(Value):
    """A property whose values from the threshold up go with a class of the labels."""

    name: str
    english: str
    supports: str
    threshold: float
    auc: float
    balanced_accuracy: float


class DataSummary(Value):
    name: str
    graphs: int
    classes: list[str]
    explained: int
    """The sample of graphs from which rules were learned."""
    edited: int = 0
    """The most graphs that one kind of edit needed."""
    fitted_schema: dict[str, object]
    skipped: list[str] = []
    """The rows that did not parse."""
    groups: int | None = None
    predictors: list[Predictor] = []


class WeightedRule(Value):
    name: str
    rule: str
    english: str
    prolog: str
    smarts: str | None = None
    supports: str
    points: int
    each: bool
    """Whether the points are given for each set of nodes that holds the rule, and not once."""
    graphs: int
    drawings: list[Drawing]


class ClassRules(Value):
    """A graph gets the class with the most points. Scores are on the test part; None where it is empty."""

    target: str
    """What the rules were learned to tell: labels or model."""
    score: float | None
    """Balanced accuracy on the target."""
    accuracy: float | None
    on_labels: ModelResult | None
    start: dict[str, int]
    rules: list[WeightedRule]
    by_size: list[float | None]
    """The score with no rule, with the best one, with two, and so on."""


class RuleFindings(Value):
    format: int = FORMAT
    class_rules: ClassRules
    label_rules: ClassRules | None
    model: ModelResult | None
    """With a model and labels: rules for the labels, and the model itself, on the same test part."""
    test_graphs: int
    data: DataSummary
    notes: list[str] = []
    seed: int


class Findings(Value):
    format: int = FORMAT
    passed: bool | None
    outcome: Outcome
    reasons: list[str]
    advice: list[str] = []
    notes: list[str]
    model: ModelResult | None
    concepts: list[ConceptResult]
    rules: list[RuleSet]
    sweep: list[RuleSet] = []
    """The same at other thresholds."""
    comparisons: list[Comparison]
    description: ClassRules | None = None
    """A few weighted rules that tell the predictions. No intervention has tested them."""
    highlights: list[Highlights] = []
    prototypes: list[Prototype] = []
    explainers: list[ExplainerResult] = []
    data: DataSummary
    expectations: dict[str, dict[str, dict[str, bool | int | str]]] = {}
    margin: float
    confidence: float
    """Of each bound of an effect."""
    learner: str = "embedded"
    seed: int
