"""An engineer's life test, from a file of hours to a web page that can be sent."""

import numpy as np
import pandas as pd

import bayesjax as bj

# Two makes of bearing wear out. The rig is stopped at 1,500 hours, with some still running.
make = np.repeat(["current", "coated"], 16)
life = np.where(make == "coated", 1500, 900) * np.random.default_rng(3).weibull(3, 32)
rig = pd.DataFrame({"make": make, "hours": life.clip(max=1500).round(), "failed": life < 1500})
rig.to_csv("bearings.csv", index=False)

reading = bj.read(bj.ExponentialRatio, "bearings.csv", value="hours", group="make", event="failed")
analysis = bj.analyse(reading, age=500)

# Wear contradicts the exponential law, so the conclusion comes from Weibull lifetimes.
print(analysis.conclusion)
analysis.save("bearings.html")
