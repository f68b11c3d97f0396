"""Adam (Kingma and Ba, 2015), on named arrays. NAME_m and NAME_v are the moments of NAME."""

from typing import NamedTuple

import numpy as np

Weights = dict[str, np.ndarray]


def with_moments(weights: Weights) -> Weights:
    return weights | {f"{name}_{moment}": 0 * w for name, w in weights.items() for moment in "mv"}


class Adam(NamedTuple):
    """The settings of the optimizer."""

    learning_rate: float
    epsilon: float
    decays: tuple[float, float]  # The decay rates of the two moments.

    def step(self, name: str, state: Weights, gradient: np.ndarray, decayed: np.ndarray) -> Weights:
        """One step up the gradient. `decayed` is `decays` to the power of the steps so far."""
        gradient = gradient.astype(np.float32, copy=False)
        m = self.decays[0] * state[f"{name}_m"] + (1 - self.decays[0]) * gradient
        v = self.decays[1] * state[f"{name}_v"] + (1 - self.decays[1]) * gradient * gradient
        first, second = (1 - decayed).tolist()
        step = self.learning_rate / first * m / (np.sqrt(v / second) + self.epsilon)
        return {name: state[name] + step, f"{name}_m": m, f"{name}_v": v}
