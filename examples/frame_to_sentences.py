"""A psychologist's data frame, with gaps, to sentences for a paper."""

import numpy as np
import pandas as pd

import bayesjax as bj

random = np.random.default_rng(5)
study = pd.DataFrame({"task": np.repeat(["Stroop", "flanker"], 48)})
study["condition"] = ["rested", "tired"] * 48
slowed = (study.task == "Stroop") & (study.condition == "tired")
study["reaction time"] = random.normal(600 + 70 * slowed, 60).round()
study.loc[[3, 17, 60], "reaction time"] = np.nan

# A gap is an error until you say that such rows may go. The notes then count them.
columns = {"value": "reaction time", "group": "condition", "by": "task"}
reading = bj.read(bj.TwoSampleT, study, **columns, drop_missing=True)
analysis = bj.analyse(reading)

print(*reading.notes, analysis.conclusion, *analysis.sentence, sep="\n\n")
analysis.save("tasks.xlsx")
