"""ARTM in plain float64 NumPy, written from the formulas. It shares no arithmetic with psartm."""

import numpy as np
from scipy.special import digamma

from psartm.scores.held_out import Splitter
from psartm.storage.batch import Batch
from psartm.util.keyed import keyed_order


def norm(values, axis):
    values = np.maximum(values, 0)
    total = values.sum(axis=axis, keepdims=True)
    return np.divide(values, total, out=np.zeros_like(values), where=total > 0)


def shares(phi, mass, own, prior):
    """p(t | d, w) of a document's words. With `own`, each token's share is first taken out."""
    p = norm(phi * mass, 1)
    if own is None:
        return p
    floor = np.minimum(mass, max(prior.min(), 2**-10))
    return norm(phi * np.maximum(mass - own[:, None] * p, floor), 1)


def fit_mass(weighted, phi, prior, inner_passes, own=None, fast=(0, 1)):
    """One document's theta before its norm. `fast` is a number of inner passes, and their power."""
    mass = np.full(phi.shape[1], 1 / phi.shape[1])
    for inner in range(inner_passes):
        if inner < fast[0]:
            p_w = phi @ norm(mass, 0)
            slopes = np.where(p_w > 0, p_w, 1) ** (fast[1] - 1)
            n_t = weighted.sum() * norm(mass * ((weighted * slopes) @ phi), 0)
        else:
            n_t = weighted @ shares(phi, mass, own if inner >= 2 else None, prior)
        if (n_t + prior > 0).any():
            mass = np.maximum(n_t + prior, 0)
        elif n_t.any():
            mass = n_t
    return mass


def priors(options):
    """Alpha and beta of a dense ARTM, with the defaults that the manual gives."""
    given = options.model_dump(exclude_none=True)
    return given.get("alpha", 0.03), given.get("beta", 0.01)


def e_step(counts, weights, phi, prior, inner_passes, collapsed, fast=(0, 1)):
    """n_wt, theta and p(w | d) for dense counts (D, W)."""
    n_wt = np.zeros_like(phi)
    thetas = np.empty((len(counts), phi.shape[1]))
    for d, document in enumerate(counts):
        words = np.flatnonzero(document)
        weighted = document[words] * weights[words]
        own = np.minimum(weights[words] * np.minimum(document[words], 1), 1) if collapsed else None
        mass = fit_mass(weighted, phi[words], prior, inner_passes, own, fast)
        n_wt[words] += weighted[:, None] * shares(phi[words], mass, own, prior)
        thetas[d] = norm(mass, 0)
    return n_wt, thetas, thetas @ phi.T


def m_step(n_wt, r_wt, modality_of_row):
    phi = np.empty_like(n_wt)
    for modality in np.unique(modality_of_row):
        rows = modality_of_row == modality
        phi[rows] = norm((n_wt + r_wt)[rows], 0)
    return phi


def train(batches, phi, weights, modality_of_row, options, prior, regularize, found=None):
    """Phi after `options.passes`, and each pass's perplexity over modality 0.

    prior(pass) is r_td, and regularize(pass, previous phi, new counts) is r_wt.
    `found` has the counts of a spectral start, which weigh as 200 updates.
    """
    n_wt, updates = (phi, 0) if found is None else (found, 200)
    perplexities = []
    masses = np.array([(batch * weights).sum() for batch in batches])
    main = modality_of_row == 0
    frequencies = norm(sum(batch.sum(axis=0) for batch in batches) * main, 0)
    windowed = {"offline": 0, "auto": options.warmup_passes or 4}.get(
        options.schedule, options.passes
    )
    lag = 0 if options.schedule == "online" else options.staleness
    for number in range(1, options.passes + 1):
        order = keyed_order(len(batches), "batches", options.seed, number)
        size = options.update_every if number <= windowed else len(order)
        versions = [phi]
        likelihood = 0
        is_fast = number <= (options.fast_passes or number)
        fast = options.fast_inner_passes * is_fast, options.loss_power
        for g, start in enumerate(range(0, len(order), size)):
            window = order[start : start + size]
            counts = np.vstack([batches[index] for index in window])
            seen = versions[max(0, g - lag)]
            collapsed = options.e_step != "classic"
            new, _, p = e_step(
                counts, weights, seen, prior(number), options.inner_passes, collapsed, fast
            )
            scored = (counts > 0) & main
            likelihood += (counts[scored] * np.log(np.where(p > 0, p, frequencies)[scored])).sum()

            share = masses[window].sum() / masses.sum()
            rho = 1
            if number <= windowed:
                updates += 1
                rho = (options.tau0 + updates) ** -options.kappa * min(1, share * len(order) / size)
            n_wt = (1 - rho) * n_wt + rho * new / share
            phi = m_step(n_wt, regularize(number, phi, n_wt), modality_of_row)
            versions.append(phi)
        perplexities.append(np.exp(-likelihood / sum(batch[:, main].sum() for batch in batches)))
    return phi, perplexities


def gamma_of(counts, factors, alpha):
    """The local step of variational Bayes, from a flat start. factors: (T, W)."""
    gamma = np.full(len(factors), alpha + counts.sum() / len(factors))
    for _ in range(100):
        shares = factors * np.exp(digamma(gamma))[:, None]
        before = gamma
        gamma = alpha + shares / shares.sum(axis=0) @ counts
        if np.abs(gamma - before).mean() < 1e-3:
            break
    return gamma


def seen_part(rows, counts, share=0.5):
    """psartm's own split of one document."""
    indptr = np.array([0, len(rows)])
    return Splitter(Batch(indptr, np.arange(len(rows)), counts, rows)).seen(share)


def log_predictive(phi, rows, counts, alpha):
    """Of one document, with psartm's own split of its tokens. phi: (W, T)."""
    seen = seen_part(rows.astype(np.int32), counts.astype(np.float32), 0.8)
    theta = norm(gamma_of(seen, phi[rows].T, alpha), 0)
    return np.average(np.log(phi[rows] @ theta), weights=counts - seen)
