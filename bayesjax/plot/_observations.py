"""Raw observations, made ready to draw."""

import numpy as np

# More steps than this cannot be told apart in a picture.
_MOST_STEPS = 2000


def one_data_set(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    for name, x in columns.items():
        if x.size > x.shape[-1]:
            raise ValueError(f"{name} must be one list of observations, but has shape {x.shape}")
    return {name: np.asarray(x, float).ravel() for name, x in columns.items()}


def thinned(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, _MOST_STEPS)).round().astype(int)
