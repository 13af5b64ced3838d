from ._studies import power_curves as power_curves
from ._studies import running_evidence as running_evidence
from ._studies import sample_sizes as sample_sizes
