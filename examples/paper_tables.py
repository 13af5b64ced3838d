"""Tables 1 to 3 of Kang, Kim and Lee (2006): how often d exceeds d* when the null is true.

Each printed rate is set beside a million simulated data sets and the exact value. The exact values
are the same for every null, so the paper's three tables differ by chance alone.
"""

import numpy as np

import bayesjax as bj

SIZES = [2, 5, 10, 20, 30, 50]
THRESHOLDS = [1, 2, 2.42, 3, 4, 5, 6, 7, 9]
PAPER_DRAWS, DRAWS = 100_000, 1_000_000

# For each null, the paper's rates as counts in 100,000: a row for each threshold, a column for each
# size. Table 3 labels its second row d* = 1, a misprint for 2.
PAPER_COUNTS = {
    0.1: [
        [32784, 31846, 31714, 31838, 31773, 31734],
        [8163, 8068, 8192, 8216, 8335, 8164],
        [4888, 4748, 4830, 4959, 4992, 4982],
        [2477, 2379, 2334, 2465, 2506, 2490],
        [849, 723, 757, 768, 852, 829],
        [279, 256, 244, 251, 256, 257],
        [109, 84, 80, 98, 98, 93],
        [38, 30, 20, 29, 26, 27],
        [0, 1, 3, 4, 5, 5],
    ],
    1: [
        [32815, 32167, 31529, 31824, 32071, 31640],
        [8144, 8056, 8161, 8128, 8120, 8185],
        [4893, 4798, 4789, 4877, 4880, 5056],
        [2501, 2400, 2456, 2469, 2467, 2494],
        [824, 754, 692, 825, 819, 825],
        [311, 289, 236, 248, 261, 239],
        [117, 82, 73, 77, 94, 104],
        [26, 36, 32, 34, 28, 25],
        [0, 5, 4, 3, 6, 4],
    ],
    10: [
        [32925, 31983, 32031, 31831, 31747, 31799],
        [8119, 8157, 8094, 8328, 8086, 8326],
        [4833, 4736, 4905, 4906, 4944, 4998],
        [2490, 2419, 2395, 2409, 2500, 2426],
        [769, 731, 776, 752, 785, 782],
        [305, 238, 232, 274, 261, 258],
        [120, 88, 95, 83, 97, 89],
        [40, 27, 36, 43, 33, 34],
        [0, 4, 0, 7, 1, 2],
    ],
}


def print_table(sources):
    print(f"{'d*':>4}{'':12}" + "".join(f"{f'n = {n}':>10}" for n in SIZES))
    for row, threshold in enumerate(THRESHOLDS):
        labels = [threshold, "", ""]
        for label, (source, rates) in zip(labels, sources.items(), strict=True):
            print(f"{label:>4}  {source:10}" + "".join(f"{rate:10.6f}" for rate in rates[row]))


def largest_gap(rates, exact, draws):
    """In standard errors."""
    return np.max(np.abs(rates - exact) / np.sqrt(exact * (1 - exact) / draws))


for number, (null, counts) in enumerate(PAPER_COUNTS.items(), start=1):
    model, rule = bj.ExponentialRatio, bj.BRCRule(null, THRESHOLDS)
    printed = np.array(counts) / PAPER_DRAWS
    simulated = bj.simulate(model, rule, truth=null, n=SIZES, draws=DRAWS, seed=number).rate.T
    exact = bj.power(model, rule, truth=null, n=SIZES).T

    print(f"Table {number}: the chance that d > d* when η = η₀ = {null}\n")
    print_table({"printed": printed, "simulated": simulated, "exact": exact})
    print(
        "\nLargest gap from the exact rate, in standard errors:"
        f" printed {largest_gap(printed, exact, PAPER_DRAWS):.1f},"
        f" simulated {largest_gap(simulated, exact, DRAWS):.1f}.\n"
    )
