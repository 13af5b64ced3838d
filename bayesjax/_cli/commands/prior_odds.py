"""`bayesjax prior-odds`."""

from typing import Annotated

from ..._analysis.findings.questions import show_alternative, show_hypothesis
from ..._inference.bayes_factors.bayes_factor import prior_odds
from ..._reports.sheets import as_json
from ..._reports.text import as_text
from ..arguments.options import Alternative, Json, of_hypotheses
from ..arguments.parsing import (
    parse_alternative,
    parse_hypothesis,
    parse_prior,
)
from ..arguments.subcommands import as_command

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
    words = {
        "Prior": str(belief),
        "Null": show_hypothesis("θ", hypotheses[0]),
        "Alternative": show_alternative("θ", *hypotheses),
        "Odds": odds.report(),
    }
    print(as_json({"prior_odds": odds.to_dict()}) if json else as_text([list(words.items())]))
