"""`bayesjax prior-odds`."""

from typing import Annotated

from ..._inference.bayes_factors.bayes_factor import prior_odds
from ..arguments.options import Alternative, Json, of_hypotheses
from ..arguments.parsing import (
    parse_alternative,
    parse_hypothesis,
    parse_prior,
    show_alternative,
    show_hypothesis,
)
from ..arguments.subcommands import as_command
from ..reports.printing import print_fields, print_json

# With no model, these two have no default.
_Prior = Annotated[str, of_hypotheses("PRIOR", "Such as 'normal(0, 1)'.", "--prior")]
_Null = Annotated[str, of_hypotheses("VALUE|LOW:HIGH", "A value or an interval.")]


@as_command
def command(
    prior: _Prior, null: _Null, alternative: Alternative = None, json: Json = False
) -> None:
    """Give the ratio of a prior's mass on the null to its mass on the alternative."""
    belief = parse_prior(prior)
    hypotheses = parse_hypothesis("--null", null), parse_alternative(alternative)
    odds = prior_odds(belief, *hypotheses)
    if json:
        print_json({"prior_odds": odds.to_dict()})
        return
    print_fields(
        {
            "Prior": str(belief),
            "Null": show_hypothesis("θ", hypotheses[0]),
            "Alternative": show_alternative("θ", *hypotheses),
            "Odds": odds.report(),
        }.items()
    )
