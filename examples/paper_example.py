"""Example 1 of Kang, Kim and Lee (2006): do two types of electrical insulation last equally long?

The failure times, in minutes, are from Lawless (1982). The paper measures each type from its first
failure, which leaves eleven times of each.
"""

import bayesjax as bj

TYPE_A = [9.5, 58.4, 12.1, 126.3, 139.6, 63.0, 83.2, 85.8, 30.9, 16.3, 34.6]
TYPE_B = [200.8, 60.9, 67.5, 131.7, 3.2, 103.4, 22.0, 128.6, 16.6, 23.8, 30.2]

data = bj.ExponentialRatio.from_samples(TYPE_A, TYPE_B)
criterion = bj.brc(data, null=1)
factor = bj.bayes_factor(data, null=1)

# The paper's means are the sums over 12, not 11. Its d comes from those means, once rounded.
as_printed = bj.ExponentialRatio(events1=11, time1=11 * 55.0, events2=11, time2=11 * 65.7)

rows = [
    ("mean of type A", data.time1 / data.events1, "55.0"),
    ("mean of type B", data.time2 / data.events2, "65.7"),
    ("d", criterion.statistic, "0.594"),
    ("d from the printed means", bj.brc(as_printed, null=1).statistic, "0.594"),
    ("BF10, default prior", factor.bf10, "0.280"),
    ("BF10, fractional", bj.bayes_factor(data, null=1, method="fractional").bf10, ""),
    ("BF10, intrinsic", bj.intrinsic_bayes_factor(TYPE_A, TYPE_B, null=1).bf10, ""),
]

print("Two types of insulation: is η = mean of B / mean of A equal to 1?\n")
print(f"{'':24}  bayesjax  paper")
for name, value, printed in rows:
    print(f"{name:24}  {value:#8.4g}  {printed:>5}".rstrip())
print("\nThe paper's means divide each sum by 12, though there are 11 times.\n")
print(criterion)
print(factor)
