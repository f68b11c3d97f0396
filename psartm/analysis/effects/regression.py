"""The topics' shares in each level, by least squares, with intervals.

The model is n_td = n_d x_d b_t + e_td, where x_d holds a document's level and its controls. Each
token has the same weight, so without controls a share is the topic's tokens over all tokens. The
variances come from the residuals of whole documents (the sandwich estimator, HC2). A residual holds
both the document's own mix of topics and the error in fitting it, so the intervals include both.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from psartm.analysis.effects.fields import Levels
from psartm.util.errors import InputError

CONFIDENCE = 0.95
# The correction for bias leaves some, which more documents do not reduce. So this part of the
# correction counts as a further standard error. The value was chosen on planted topics.
DOUBT = 0.4
VALUES_AT_ONCE = 2**21
_ALONE = 1e-6  # A row with a leverage this close to 1 has a coefficient all to itself.


class Estimates(NamedTuple):
    """Estimates with their intervals. The last axis of each array is the topics."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    error: np.ndarray  # The standard error.


class Fitted(NamedTuple):
    """The result of a regression."""

    shares: Estimates  # (L, T)
    slopes: Estimates | None  # (T,): the change in the share for one unit, if levels have an order.
    p_values: np.ndarray | None  # (T,): of a slope of 0.


class _Rows(NamedTuple):
    """Some rows of the regression. A document has one for each level that it is in."""

    design: sparse.csr_array  # (rows, L + K)
    lengths: np.ndarray  # (rows,)
    tokens: sparse.csr_array  # (rows, T)


def fit(
    levels: Levels,
    controls: sparse.csr_array,
    lengths: np.ndarray,
    counts: Iterable[sparse.csr_array],
    bias: Iterable[sparse.csr_array],
) -> Fitted:
    """Fit all topics at once. `controls` is (D, K).

    `counts` gives n_td (D, T) in blocks, and is read twice. `bias` is what was subtracted from it.
    Each level's share is the one that it would have with the controls of the whole collection.
    """

    rows = partial(_rows, levels.members, controls, lengths)
    gram, moments = 0, 0
    for design, n, tokens in rows(counts):
        gram, moments = gram + (design.T * n) @ design, moments + (design.T @ tokens).toarray()
    contrasts = _contrasts(levels, controls, lengths)
    inverse = _inverse(sparse.csr_array(gram).toarray(), contrasts)
    coefficients, influences = inverse @ moments, inverse @ contrasts.T
    corrections = influences.T @ sum((own.design.T @ own.tokens).toarray() for own in rows(bias))
    values, n_levels = contrasts @ coefficients, len(levels.names)
    overall = _on_simplex(values[:n_levels]).T @ (lengths @ levels.members)
    spread = _Spread(DOUBT * corrections, overall / overall.sum())
    for design, n, tokens in rows(counts):
        leverages = n * design.multiply(design @ inverse).sum(axis=1)
        spread.add(design @ influences, tokens - n[:, None] * (design @ coefficients), leverages, n)
    shares = spread.shares(values[:n_levels])
    if len(contrasts) == n_levels:
        return Fitted(shares, None, None)
    return Fitted(shares, *spread.slopes(values[-1]))


def _rows(
    members: sparse.csr_array,
    controls: sparse.csr_array,
    lengths: np.ndarray,
    blocks: Iterable[sparse.csr_array],
) -> Iterator[_Rows]:
    first, n_levels = 0, members.shape[1]
    for tokens in blocks:
        documents, levels = members[first : first + tokens.shape[0]].nonzero()
        step = 1 + VALUES_AT_ONCE // max(tokens.shape[1], n_levels + controls.shape[1])
        for start in range(0, len(documents), step):
            own, level = documents[start : start + step], levels[start : start + step]
            parts = [sparse.eye_array(n_levels, format="csr")[level], controls[first + own]]
            yield _Rows(sparse.hstack(parts, format="csr"), lengths[first + own], tokens[own])
        first += tokens.shape[0]


def _contrasts(levels: Levels, controls: sparse.csr_array, lengths: np.ndarray) -> np.ndarray:
    """The weights of the coefficients in each level's share, and then in the slope if any."""
    n_levels, weights = len(levels.names), lengths * (np.diff(levels.members.indptr) > 0)
    typical = weights @ controls / weights.sum()
    shares = np.hstack([np.eye(n_levels), np.tile(typical, (n_levels, 1))])
    if levels.positions is None or n_levels < 2:
        return shares
    sizes = levels.members.sum(axis=0)
    offsets = levels.positions - np.average(levels.positions, weights=sizes)
    return np.vstack([shares, sizes * offsets / (sizes @ offsets**2) @ shares])


def _inverse(gram: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """A generalized inverse. The columns may repeat each other, if no contrast depends on it."""
    scales = 1 / np.sqrt(np.maximum(gram.diagonal(), 1e-30))
    scaling = np.outer(scales, scales)
    inverse = np.linalg.pinv(gram * scaling, rtol=1e-10, hermitian=True) * scaling
    misfits = np.abs(contrasts @ inverse @ gram - contrasts).max(axis=1)
    if (misfits > 1e-4 * np.abs(contrasts).max(axis=1)).any():
        raise InputError(
            "The field cannot be told apart from the controls: some levels have a control's value "
            "all to themselves. Leave that control out, or give it fewer values."
        )
    return inverse


class _Spread:
    """The sums over documents from which the intervals come. C counts the contrasts."""

    def __init__(self, doubts: np.ndarray, overall: np.ndarray) -> None:
        """`doubts` (C, T) are errors that no residual shows. `overall` (T,) is the mean share."""
        self._doubts = doubts
        self._greatest = overall * (1 - overall)  # The most that a document's share can vary.
        # The second and the third cumulant of each estimate, (C, T).
        self._second, self._third = np.zeros((2, *doubts.shape))
        # For each contrast, the sums of the documents' absolute weights and of their squares.
        self._weight_sizes, self._weight_squares = np.zeros((2, len(doubts)))
        self._residual_squares, self._length_squares, self._n_rows = np.zeros(len(overall)), 0.0, 0

    def add(
        self,
        influences: np.ndarray,
        residuals: np.ndarray,
        leverages: np.ndarray,
        lengths: np.ndarray,
    ) -> None:
        """`influences` (rows, C) is how much one token of a row moves each contrast."""
        residuals = residuals / np.sqrt(np.maximum(1 - leverages, _ALONE))[:, None]
        squared, squares = influences * influences, residuals * residuals
        self._second += squared.T @ squares
        self._third += (squared * influences).T @ (squares * residuals)
        if (is_alone := 1 - leverages < _ALONE).any():  # Such a row's residual is always 0.
            self._second += np.outer((is_alone * lengths**2) @ squared, self._greatest)
        self._weight_squares += lengths**2 @ squared
        self._weight_sizes += lengths @ np.abs(influences)
        self._residual_squares += squares.sum(axis=0)
        self._length_squares += lengths @ lengths
        self._n_rows += len(lengths)

    def shares(self, values: np.ndarray) -> Estimates:
        """Intervals for the first contrasts, which are shares (L, T).

        A small share varies less than a large one. So, as in Wilson's interval, each end is tested
        with the variance that it would have itself. The rate at which the variance grows with the
        share is the third cumulant over the second. The interval's centre moves by as much as the
        Cornish-Fisher expansion says.
        """
        own, shares = slice(len(values)), _on_simplex(values)
        critical = special.ndtri((1 + CONFIDENCE) / 2)
        rates = self._third[own] / np.maximum(self._second[own], 1e-300)
        # A level may lack the few documents that hold most of a topic, and so seem too certain.
        # Against that, it borrows from the whole collection how unevenly the topic is spread.
        usual = np.outer(self._weight_squares[own], self._lumpiness)
        borrowed = usual * shares * (1 - shares) / self._sizes[own, None] ** 2
        variances = self._second[own] + self._doubts[own] ** 2 + borrowed

        def reach(side: int) -> np.ndarray:
            rate = np.maximum(side * rates, side * usual * (1 - 2 * shares))
            shift = (2 * critical**2 + 1) / 6 * rate
            return shift + np.sqrt(critical**2 * variances + shift**2)

        low = np.clip(values - reach(-1), 0, shares)
        high = np.clip(np.maximum(values, 0) + reach(+1), shares, 1)
        is_alone = self._sizes[own] < 1.01  # One document tells nothing of its level's others.
        low[is_alone], high[is_alone] = 0, 1
        return Estimates(shares, low, high, np.sqrt(variances))

    def slopes(self, values: np.ndarray) -> tuple[Estimates, np.ndarray]:
        """Intervals for the last contrast (T,), and the p-values of its being 0."""
        errors = np.sqrt(self._second[-1] + self._doubts[-1] ** 2)
        freedom = max(self._sizes[-1] - 2, 1)
        p_values = 2 * special.stdtr(freedom, -np.abs(values) / np.maximum(errors, 1e-300))
        reach = special.stdtrit(freedom, (1 + CONFIDENCE) / 2) * errors
        return Estimates(values, values - reach, values + reach, errors), p_values

    @property
    def _lumpiness(self) -> np.ndarray:
        """(T,): 1 for a topic that has each document wholly or not at all, and 0 for an even one.

        One imagined document of the first kind keeps a tiny collection from seeming certain.
        """
        seen = self._residual_squares / self._length_squares / np.maximum(self._greatest, 1e-12)
        return np.minimum(seen + (self._greatest > 0) / self._n_rows, 1)

    @property
    def _sizes(self) -> np.ndarray:
        """Kish's effective number of documents. A few long ones may outweigh the rest."""
        return self._weight_sizes**2 / self._weight_squares


def _on_simplex(values: np.ndarray) -> np.ndarray:
    """For each row, the nearest one that sums to 1 and has no negative value."""
    falling = -np.sort(-values, axis=1)
    excess = (np.cumsum(falling, axis=1) - 1) / np.arange(1, values.shape[1] + 1)
    return np.maximum(values - np.maximum(excess.max(axis=1, keepdims=True), 0), 0)
