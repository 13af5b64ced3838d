"""`bayesjax prior-odds`."""

from typing import Annotated

from typer import Option

from .._inference.bayes_factors import prior_odds
from .commands import as_command
from .options import HYPOTHESES, Alternative, Json
from .output import print_fields, print_json
from .parsing import (
    parse_alternative,
    parse_hypothesis,
    parse_prior,
    show_alternative,
    show_hypothesis,
)

# With no model, these two have no default.
_Prior = Annotated[
    str,
    Option("--prior", metavar="PRIOR", help="Such as 'normal(0, 1)'.", rich_help_panel=HYPOTHESES),
]
_Null = Annotated[
    str,
    Option(metavar="VALUE|LOW:HIGH", help="A value or an interval.", rich_help_panel=HYPOTHESES),
]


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
