"""The forces between all pairs of points on a map. N counts the points, and P is N padded."""

import numpy as np

from psartm.kernels.compiler import kernel
from psartm.kernels.lanes import LANES, add, divide, fma, load, multiply, splat, total

_ZERO = np.float32(0)
_ONE = np.float32(1)


@kernel
def tsne_forces(
    points: np.ndarray,
    is_point: np.ndarray,
    affinities: np.ndarray,
    pulls: np.ndarray,
    pushes: np.ndarray,
) -> float:
    """With q_ij = 1 / (1 + |y_i - y_j| ** 2), return the sum of q_ij over all i != j.

    points (2, P) float32 has y, and affinities (N, P) has p_ij. is_point (P,) is 0 in the padding.
    pulls (2, N) is overwritten with the sums of p_ij q_ij (y_j - y_i), and pushes (2, N) with those
    of q_ij ** 2 (y_j - y_i).
    """
    xs = points[0]
    ys = points[1]
    closeness = 0.0
    for i, own in enumerate(affinities):
        sums = pull_x = pull_y = push_x = push_y = splat(_ZERO)
        for j in range(0, len(is_point), LANES):
            dx = add(load(xs, j), splat(-xs[i]))
            dy = add(load(ys, j), splat(-ys[i]))
            q = divide(load(is_point, j), fma(dx, dx, fma(dy, dy, splat(_ONE))))
            sums = add(sums, q)
            pull = multiply(load(own, j), q)
            pull_x = fma(pull, dx, pull_x)
            pull_y = fma(pull, dy, pull_y)
            push = multiply(q, q)
            push_x = fma(push, dx, push_x)
            push_y = fma(push, dy, push_y)
        closeness += total(sums) - 1
        pulls[0, i] = total(pull_x)
        pulls[1, i] = total(pull_y)
        pushes[0, i] = total(push_x)
        pushes[1, i] = total(push_y)
    return closeness


@kernel
def overlap_moves(points: np.ndarray, radii: np.ndarray, moves: np.ndarray) -> None:
    """Add to moves (N, 2) half of each overlap of a circle, away from the other circle.

    The circles have their centres in points (N, 2), and these radii (N,).
    """
    for i in range(len(radii)):
        for j in range(i):
            dx = points[i, 0] - points[j, 0]
            dy = points[i, 1] - points[j, 1]
            reach = radii[i] + radii[j]
            square = dx * dx + dy * dy
            if 0 < square < reach * reach:
                part = (reach / np.sqrt(square) - 1) / 2
                moves[i, 0] += part * dx
                moves[i, 1] += part * dy
                moves[j, 0] -= part * dx
                moves[j, 1] -= part * dy
