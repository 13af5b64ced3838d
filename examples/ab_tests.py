"""From 50,000 A/B tests in a data frame to a list of discoveries.

The tests are simulated, so the truth is known and the false discovery rate can be checked.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

import bayesjax as bj

rng, size = np.random.default_rng(0), 50_000
effect = np.where(rng.random(size) < 0.9, 0, rng.normal(0, 0.2, size))  # in log odds
baseline, visitors = rng.normal(-2, 0.3, size), rng.integers(5_000, 20_000, size)
tests = pd.DataFrame({"visitors_new": visitors, "visitors_old": visitors, "effect": effect})
tests["sales_new"] = rng.binomial(visitors, expit(baseline + effect))
tests["sales_old"] = rng.binomial(visitors, expit(baseline))
tests.loc[7, "visitors_old"] = 0  # a logging fault

new = {"successes1": "sales_new", "trials1": "visitors_new"}
old = {"successes2": "sales_old", "trials2": "visitors_old"}
reading = bj.read(bj.TwoProportions, tests, **new, **old, skip_bad_rows=True)
fit = bj.fit_prior(reading.data)
found = tests.join(fit.to_frame().q_value).query("q_value <= 0.05").sort_values("q_value")

print(reading, fit, found.head(), sep="\n\n")
print(f"\n{(found.effect == 0).mean():.1%} of the {len(found):,} discoveries are false.")
