"""The arguments of a Bayes factor as one pytree, for the verbs that vary them inside a kernel."""

from ..._engine.checks import all_hold
from ..._engine.records import Record, static
from ..._hypotheses import Alternative, Hypothesis, Interval, Side, as_hypothesis
from ..._models.protocol import Model, as_model
from ..._numerics.types import Real
from ...priors._base import Prior, PriorLike
from ...priors._conversion import as_prior
from ...priors._parameters import with_parameters
from .bayes_factor import BayesFactorMethod, bayes_factor, plan_bayes_factor, prior_in_use


class Comparison(Record):
    data: Model
    null: Real | Interval
    alternative: Real | Interval | None
    prior: Prior | None
    side: Side | None = static()
    method: BayesFactorMethod = static()

    @classmethod
    def of(
        cls,
        data: Model,
        null: Hypothesis | None,
        alternative: Alternative | None,
        prior: PriorLike | None,
        method: BayesFactorMethod,
        *,
        fix_prior: bool,
    ) -> "Comparison":
        """With `fix_prior`, a default prior is made now, and does not follow the null."""
        null = as_model(data).null_in_use(null)
        plan_bayes_factor(data, null, alternative, prior, method)  # refuses bad options by name
        if fix_prior and method == "prior":
            prior = prior_in_use(data, null, prior)
        side, other = (alternative, None) if isinstance(alternative, str) else (None, alternative)
        null, other = as_hypothesis("null", null), as_hypothesis("alternative", other)
        assert null is not None
        return cls(data, null, other, None if prior is None else as_prior(prior), side, method)

    def arguments(
        self,
    ) -> tuple[Model, Hypothesis, Alternative | None, Prior | None, BayesFactorMethod]:
        return self.data, self.null, self.side or self.alternative, self.prior, self.method

    def with_parameters(self, changes: dict[str, Real]) -> "Comparison":
        return self.replace(prior=with_parameters(self.prior, changes))

    def log_bf10(self) -> Real:
        return bayes_factor(*self.arguments()).log_bf10

    def allowed(self) -> Real:
        """Whether the prior's parameters and the hypotheses are in range."""
        compute, inputs = plan_bayes_factor(*self.arguments())
        return all_hold(compute.all_requirements(inputs))
