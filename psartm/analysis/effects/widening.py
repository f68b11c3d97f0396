"""Adding the spread among reruns to a result's intervals, and testing its findings on them."""

from collections.abc import Iterable

import numpy as np
from scipy import special

from psartm.analysis.effects.claims import Claims
from psartm.analysis.effects.intervals import CONFIDENCE, CRITICAL, Estimates
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.survival import Survival

# A rerun shares 80% of the documents, so it differs from the model by less than the model errs. The
# factor is 2 for a smooth estimate, as in the jackknife, and 0.7 for one that the seed decides.
# This one is measured by `python -m benchmarks reruns`.
TO_NEW_SAMPLE = 1.5


def survival_of(effects: Effects, reruns: Iterable[tuple[Effects, np.ndarray]]) -> Survival:
    """Each rerun gives the effects of the topics' partners, and which topics (T,) have one.

    A topic without a partner has the share 0 there, so it widens the intervals by its whole size.
    """
    claims = Claims(effects)
    claimed, reaches = claims.estimates(effects)
    n_topics = len(claims.findings)
    n_reruns = 0
    matched = np.zeros(n_topics, int)
    confirmed = np.zeros(n_topics, int)
    # These are the sums of the squared differences from the model's own estimates.
    of_shares = np.zeros_like(effects.shares.value)
    of_slopes = np.zeros(n_topics)
    of_claims = np.zeros_like(claimed)
    for rerun, has_partner in reruns:
        values, own_reaches = claims.estimates(rerun)
        n_reruns += 1
        matched += has_partner
        confirmed += has_partner & claims.by_topic(values > own_reaches)
        scales = np.where(has_partner, TO_NEW_SAMPLE, 1)
        of_shares += (scales * (rerun.shares.value - effects.shares.value)) ** 2
        of_claims += (scales[claims.topics] * (values - claimed)) ** 2
        if rerun.slopes and effects.slopes:
            of_slopes += (scales * (rerun.slopes.value - effects.slopes.value)) ** 2
    shares = _widened(effects.shares, of_shares, n_reruns)
    return Survival(
        n_reruns=n_reruns,
        shares=shares._replace(low=shares.low.clip(0, 1), high=shares.high.clip(0, 1)),
        slopes=_widened(effects.slopes, of_slopes, n_reruns) if effects.slopes else None,
        findings=claims.findings,
        matched=matched,
        confirmed=confirmed,
        is_clear=claims.by_topic(claimed > _wider(reaches, of_claims, n_reruns)),
    )


def _widened(own: Estimates, squares: np.ndarray, n_reruns: int) -> Estimates:
    return Estimates(
        value=own.value,
        low=own.value - _wider(own.value - own.low, squares, n_reruns),
        high=own.value + _wider(own.high - own.value, squares, n_reruns),
        error=np.sqrt(own.error**2 + squares / n_reruns),
    )


def _wider(reach: np.ndarray, squares: np.ndarray, n_reruns: int) -> np.ndarray:
    """How far an interval reaches if the mean square is added to its variance.

    A few reruns tell little of that mean, so the degrees of freedom are Satterthwaite's.
    """
    between = squares / n_reruns
    variance = (reach / CRITICAL) ** 2 + between
    part = np.maximum(between / np.maximum(variance, 1e-300), 1e-6)
    return special.stdtrit(n_reruns / part**2, (1 + CONFIDENCE) / 2) * np.sqrt(variance)
