"""Every exercise of the STAT 413/417 lecture notes on odds and Bayes factors.

The notes reject a null when its odds, or its Bayes factor BF01, fall below 1. Their own figure is
printed beside each answer; three of theirs are slips, which the remarks explain.
"""

import math

import jax.numpy as jnp

import bayesjax as bj
from bayesjax import Interval
from bayesjax.priors import Density, Exponential, Normal, Uniform

INF = math.inf


def show(question, name, value, printed, remark=""):
    decision = "keep the null" if value > 1 else "reject the null"
    print(f"{question}\n    {name} = {value:.4g} (notes: {printed}): {decision}. {remark}".rstrip())


def before_any_data():
    odds = bj.prior_odds(Normal(0, 1), Interval(-INF, 1)).odds01
    show("Is θ at most 1, under a standard normal prior?", "prior odds", odds, "5.30")

    odds = bj.prior_odds(Exponential(1), Interval(0, 1)).odds01
    show("Is θ at most 1, under a unit exponential prior?", "prior odds", odds, "1.72")

    odds = bj.prior_odds(Density(lambda x: -2 * jnp.log1p(x), low=0), Interval(1, 2)).odds01
    show("Does a GPS unit last between 1 and 2, with density (1 + θ)⁻²?", "prior odds", odds, "0.2")

    rates = [0.5, math.log(2), 1]
    found = bj.prior_odds(Exponential(rates), Interval(1, INF))
    print("Does it last for 1 or more, under an exponential prior? The answer turns at rate log 2.")
    for rate, odds, side in zip(rates, found.odds01, found.favours, strict=True):
        print(f"    rate {rate:.3f}: prior odds = {odds:.4g}, favouring {side}")


def one_value_against_another():
    found = bj.bayes_factor(bj.Binomial(successes=6, trials=10), null=0.5, alternative=0.9)
    remark = "The notes round both chances first, and then state the opposite decision."
    show("Six heads in ten: a fair coin, or 90% heads?", "BF01", found.bf01, "21", remark)

    data = bj.PoissonRate(count=22, exposure=30345)
    found = bj.bayes_factor(data, null=0.001, alternative=0.0001)
    question = "22 deaths in 30,345 person-years: a rate of 0.001, or of 0.0001?"
    show(question, "BF01", found.bf01, "1.38e8", "The notes lose a factor of 100.")

    found = bj.bayes_factor(bj.DiscreteUniformBound(maximum=9, n=1), null=10, alternative=20)
    show("A 9 is drawn from 1, …, N: is N 10, or 20?", "BF01", found.bf01, "2")


def one_range_against_another():
    exercises = [
        (
            "One measurement of 0.9 with variance 4: is the mean at most 1?",
            (bj.NormalMean(mean=0.9, n=1, sigma=2), Interval(-INF, 1), None, Normal(0, 1)),
            ("1.08", "The posterior mean is 0.18, not 0.072, which reverses the decision."),
        ),
        (
            "99 measurements average 0.1 with variance 1: is the mean at most 0?",
            (bj.NormalMean(mean=0.1, n=99, sigma=1), Interval(-INF, 0), None, Normal(0, 1)),
            ("0.19",),
        ),
        (
            "Ten draws between 0 and θ reach 0.85: is θ at most 0.9?",
            (
                bj.UniformBound.from_samples(
                    [0.1, 0.2, 0.3, 0.4, 0.2, 0.7, 0.85, 0.17, 0.29, 0.31]
                ),
                *(Interval(0, 0.9), None, Uniform(0, 1)),
            ),
            ("0.122",),
        ),
        (
            "Ten lifetimes average 2: is the failure rate at least 1?",
            (bj.ExponentialRate(events=10, time=20), Interval(1, INF), None, Exponential(1)),
            ("0.01",),
        ),
    ]
    for question, arguments, printed in exercises:
        found = bj.bayes_factor(*arguments)
        show(question, "BF01", found.bf01, *printed)
        after, before = found.posterior_odds01, found.prior_odds01
        print(f"    That is the posterior odds, {after:.4g}, over the prior odds, {before:.4g}.")


def how_far_it_can_go():
    data = bj.DiscreteUniformBound(maximum=[15, 9, 9], n=[1, 1, 100])
    values = ", ".join(f"{bf01:.3g}" for bf01 in bj.bayes_factor(data, 10, 20).bf01)
    print("What values can BF01 take? 0, when the data rule the null out, and any number above.")
    print(f"    N = 10 against 20, after a 15, after a 9, and after 100 draws up to 9: {values}")


if __name__ == "__main__":
    before_any_data()
    one_value_against_another()
    one_range_against_another()
    how_far_it_can_go()
