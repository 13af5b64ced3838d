"""The rate at which two tests reject a true null, when lifetimes are Weibull.

Shape 1 is the exponential law that `ExponentialRatio` assumes. Below it units fail early, and the
test rejects far too often. Above it they wear out, and it all but never rejects. `CoxRatio` uses
only the order of the failures, so its rate is the same for every law.
"""

import bayesjax as bj

SHAPES, UNITS, DRAWS = (0.5, 1, 3), 12, 4000
rule = bj.BRCRule(threshold=[2.5, 5])

print(f"True nulls rejected, with {UNITS} units in each group")
print(f"{'':18}{'shape':>6}{'d > 2.5':>10}{'d > 5':>10}")
rates = {}
for model in (bj.ExponentialRatio, bj.CoxRatio):
    for seed, shape in enumerate(SHAPES):
        lifetimes = bj.Lifetimes(law="weibull", shape=shape)
        found = bj.simulate(
            model, rule, truth=1, n=UNITS, generator=lifetimes, draws=DRAWS, seed=seed
        )
        mild, significant = rates[model, shape] = found.rate
        print(f"{model.__name__:18}{shape:6g}{mild:10.4f}{significant:10.4f}")
