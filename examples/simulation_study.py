"""A simulation study: the errors of a calibrated test, when lifetimes may not be exponential."""

import matplotlib.pyplot as plt

import bayesjax as bj

model, rule, n = bj.ExponentialRatio, bj.BRCRule(null=1), [10, 20, 30]
# Each size gets the threshold whose type I error is 5% for exponential lifetimes (shape 1).
threshold = bj.calibrate(model, rule, n=n, alpha=0.05)
# The arguments broadcast to 2 truths × 3 shapes × 3 sizes.
lifetimes = bj.Lifetimes(law="weibull", shape=[[0.7], [1], [1.5]])
grid = {"truth": [[[1]], [[2]]], "generator": lifetimes, "n": n, "threshold": threshold}
frame = bj.simulate(model, rule, **grid, draws=10_000, seed=0).to_frame()
print(frame.pivot(index=["n", "threshold"], columns=["truth", "shape"], values="rate"))

figure, axes = plt.subplots(1, 2, figsize=(8, 3.5), layout="constrained")
for ax, truth, name in zip(axes, [1, 2], ["type I error", "power"], strict=True):
    for shape, rows in frame[frame.truth == truth].groupby("shape"):
        ax.errorbar(rows.n, rows.rate, 2 * rows.stderr, marker="o", label=f"shape {shape:g}")
    ax.set(title=f"true ratio {truth}", xlabel="units in each group", ylabel=name, xticks=n)
axes[1].legend(title="Weibull lifetimes")
figure.savefig("simulation_study.png")
