"""The whole analysis of a question, as a result."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, cast

from ..._analysis.conclusions.citation import sentence
from ..._analysis.conclusions.conclusion import answers_in, conclude, tally
from ..._analysis.findings.questions import Question, Settings
from ..._analysis.findings.records import Findings
from ..._analysis.findings.remedies import investigate
from ..._engine.labels.matching import index_of, with_index
from ..._hypotheses import Alternative, Hypothesis
from ..._inference.bayes_factors.bayes_factor import BayesFactorMethod
from ..._inference.results import Result
from ...priors._base import PriorLike
from ..blocks import Block, Columns
from ..calls import call, follow_up_call
from ..figures import Panel
from ..inputs import Data, as_input
from ..report import Report
from ..sheets import flattened
from . import exports, sections

if TYPE_CHECKING:
    import pandas as pd

    from ..._analysis.rates import Rates
    from ..._inference.bayes_factors.odds import BayesFactor
    from ..._inference.criterion.brc import Criterion
    from ..._inference.differences import Difference
    from ..._inference.estimates import Compatible, Estimate


R = TypeVar("R", bound=Result)


class _Outcome(Generic[R]):
    """An attribute that holds the result of the verb of its name, or None if there is none."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, analysis: "Analysis | None", owner: type) -> R | None:
        return cast("R | None", analysis and analysis._result(self.name))


class Analysis(Report):
    """What `analyse` found. It prints as a report, and `save` writes it to a file.

    `brc`, `bayes_factor`, `estimate`, `estimate_under_prior`, `compatible`, `p_value`,
    `mean_difference` and `rates` are the verbs' results under the model as it was given, or None.
    For many data sets, `analysis[i]` is the whole report on one of them, by position or by level.
    """

    brc: "_Outcome[Criterion]" = _Outcome()
    bayes_factor: "_Outcome[BayesFactor]" = _Outcome()
    estimate: "_Outcome[Estimate]" = _Outcome()
    estimate_under_prior: "_Outcome[Estimate]" = _Outcome()
    compatible: "_Outcome[Compatible]" = _Outcome()
    mean_difference: "_Outcome[Difference]" = _Outcome()
    rates: "_Outcome[Rates]" = _Outcome()

    def __init__(self, findings: Findings, command: str | None = None, call: str = "") -> None:
        self._findings, self._command, self._written = findings, command, call

    @property
    def p_value(self) -> "float | pd.Series | None":
        return self._of_each([each["p_value"] for each in self._findings.records])

    @property
    def conclusion(self) -> str:
        """What was found and the evidence for it, from a model that the data do not contradict."""
        findings = self._findings
        with self._spelling():
            return tally(findings) if self._is_batch else conclude(findings, findings.records[0])

    @property
    def sentence(self) -> "str | pd.Series | None":
        """To paste into a paper; for many data sets, one for each. It is None if no model fits."""
        return self._of_each([sentence(self._findings, each) for each in self._findings.records])

    @property
    def contradicted(self) -> "bool | pd.Series":
        """Whether the data contradict the model that was given."""
        return self._of_each([each["contradicted"] for each in self._findings.records])

    @property
    def remedies(self) -> list["Analysis"]:
        """The analyses that the conclusion comes from, if the data contradict the model."""
        main = self._findings
        steps = {id(x.findings): x.findings for each in main.records for x in answers_in(each)}
        with self._spelling():
            return [Analysis(x, self._command, follow_up_call(main, x)) for x in steps.values()]

    def __getitem__(self, key: int | str) -> "Analysis":
        findings = self._findings
        levels = findings.given.levels
        if not levels:
            raise TypeError("this Analysis is of one data set, so it has no rows to pick")
        if isinstance(key, str) and key not in levels:
            raise KeyError(key)
        index = levels.index(key) if isinstance(key, str) else range(len(levels))[key]
        if not isinstance(index, int):
            raise TypeError("one data set is picked at a time; to_frame() has them all")
        with self._spelling():
            one = investigate(findings.given.at_level(index), findings.question, findings.settings)
            return Analysis(one, self._command, f"{self._call()}[{levels[index]!r}]")

    @property
    def _is_batch(self) -> bool:
        return bool(self._findings.given.levels)

    def _of_each(self, values: list[Any]) -> Any:
        if not self._is_batch:
            return values[0]
        import pandas as pd

        return pd.Series(values, self._index())

    def _result(self, name: str) -> Result | None:
        result, index = self._findings.result(name), self._index()
        if result is None or index is None:
            return result
        rows = self._findings.outcomes[name].rows
        return with_index(result, index[self._findings.given.tested][rows])

    def _index(self) -> "pd.Index | None":
        given = self._findings.given
        if not given.levels:
            return None
        import pandas as pd

        from ..._tables.many_tests import SummariesReading

        own = index_of(given.data)
        if own is not None and len(own) == len(given.levels):
            return own
        if isinstance(table := given.reading, SummariesReading):
            return table.index[pd.Index(table.every_level).get_indexer(given.levels)]
        return pd.Index(given.levels, name=given.by)

    def _title(self) -> str:
        given = self._findings.given
        subject = ", ".join(each.name for each in self._sources())
        groups = " and ".join(given.groups) if len(given.groups) == 2 else given.names.quantity
        if given.groups_by_level:
            groups = None
        return ": ".join(filter(None, [subject, groups])) or type(given.unpooled.data).__name__

    def _blocks(self) -> list[Block]:
        return (sections.of_many if self._is_batch else sections.of_one)(self._findings)

    @functools.cached_property
    def _exported(self) -> list[dict[str, Any]]:
        return exports.exported(self._findings)

    def _record(self) -> dict[str, Any]:
        given = self._findings.given
        body = {"by": given.by, "levels": self._exported} if given.levels else self._exported[0]
        return exports.about(self._findings) | body | {"notes": given.notes}

    def _columns(self) -> Columns:
        """Each level has its own design."""
        about = {name: x for name, x in exports.about(self._findings).items() if name != "design"}
        count = len(self._exported)
        return flattened(self._exported) | {name: [text] * count for name, text in about.items()}

    def _panels(self) -> list[Panel]:
        from . import panels

        return (panels.of_many if self._is_batch else panels.of_one)(self._findings)

    def _sources(self) -> list[Path]:
        files: Any = self._findings.given.unpooled.options.get("files", ())
        return [Path(each) for each in files if isinstance(each, str | os.PathLike)]

    def _call(self) -> str:
        return self._written or call(self._findings, dict(self._findings.given.unpooled.options))


def analyse(
    data: Data,
    null: Hypothesis | None = None,
    alternative: Alternative | None = None,
    prior: PriorLike | None = None,
    *,
    method: BayesFactorMethod = "prior",
    prior_odds01: float | None = None,
    threshold: float = 5,
    level: float = 0.95,
    bound: Literal["lower", "upper"] | None = None,
    age: float | None = None,
    subsets: Literal["uniform", "beta-binomial"] | None = None,
    groups: Sequence[str] | None = None,
    full: bool = False,
) -> Analysis:
    """All that `bayesjax test` works out: every verb, the model's checks and a conclusion.

    If the data contradict the model, it goes on to one that drops the assumption, and concludes
    from that. Checks need the observations, so give it what `read` returns.

    Args:
        data: What `read` or `correlation_matrix` returns, or a model with one data set or a batch.
        null: As in `bayes_factor`. Without one, a parameter such as a mean life is only estimated.
        alternative: As in `bayes_factor`.
        prior: That of the Bayes factor. The conclusion's estimate follows it too.
        method: As in `bayes_factor`.
        prior_odds01: As in `bayes_factor`.
        threshold: The null is rejected if d exceeds this.
        level: The mass of each region.
        bound: "lower" or "upper", for one-sided regions.
        age: For lifetimes, also give each group's chance of surviving to this age.
        subsets: For a regression, also compare all subsets of the predictors, with this prior.
        groups: The names of a model's groups. A reading has its own.
        full: With more than 1,000 data sets, still give each group's life, and go on to a model
            that fits where this one is contradicted.

    Returns:
        The analysis, which prints, shows in a notebook and exports.

    >>> import bayesjax as bj
    >>> data = bj.ExponentialRatio(events1=30, time1=1800, events2=30, time2=3780)
    >>> print(bj.analyse(data, groups=["A", "B"]).conclusion)
    B lasts 2.1 times as long as A (95% credible region 1.26 to 3.5). ...
    """
    given = as_input(data, groups)
    question = Question.of(type(given.unpooled.data), null, alternative, prior, method)
    settings = Settings(prior_odds01, threshold, level, bound, age, subsets, full)
    if age is not None and not given.unpooled.data.life_law:
        raise ValueError("age is for models of lifetimes")
    return Analysis(investigate(given, question, settings))
