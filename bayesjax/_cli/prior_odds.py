"""`bayesjax prior-odds`."""

from .._inference.bayes_factors import prior_odds
from .commands import as_command
from .options import Alternative, Json, Null, PriorText
from .output import print_fields, print_json
from .parsing import (
    parse_alternative,
    parse_hypothesis,
    parse_prior,
    show_alternative,
    show_hypothesis,
)


@as_command
def command(
    prior: PriorText, null: Null, alternative: Alternative = None, json: Json = False
) -> None:
    """Give the ratio of a prior's mass on the null to its mass on the alternative."""
    belief = parse_prior(prior)
    hypotheses = parse_hypothesis("--null", null or ""), parse_alternative(alternative)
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
