"""The plan of several studies of one size."""

import dataclasses

import numpy as np

from ..studies import Study

_MOST_STUDIES = 1000


class SeveralStudies(Study):
    """`n` is the size of each study. Their number is the length of an axis, and so is static."""

    studies: int = dataclasses.field(metadata={"static": True, "meaning": "the number of studies"})

    def __post_init__(self) -> None:
        if np.ndim(self.studies) or self.studies not in range(1, _MOST_STUDIES + 1):
            raise ValueError(
                f"studies must be one whole number from 1 to {_MOST_STUDIES},"
                f" but is {self.studies!r:.60}"
            )
        self.__dict__["studies"] = int(self.studies)
        super().__post_init__()
