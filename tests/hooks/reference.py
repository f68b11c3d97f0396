"""ARTM with every kind of regularizer, one document and one transaction at a time, in float64."""

from types import SimpleNamespace

import numpy as np

from psartm.storage.edges import CONTINUES
from psartm.util.keyed import keyed_order
from tests.reference import m_step, norm, priors, shares


def read(corpus, in_order):
    """By batch, each document's id and its transactions as (rows, count, kind)."""
    batches = []
    for index in range(corpus.n_batches):
        batch = corpus.batch(index)
        documents = []
        for items in corpus.edges(index).documents():
            edges = []
            for word, count, kind in items.tolist():
                edges += [([], count, kind)] * (kind != CONTINUES)
                edges[-1][0].append(batch.rows[word])
            documents.append(edges)
        if not in_order:
            documents = [
                [([r], n, 0) for r, n in zip(*bag, strict=True)] for bag in batch.documents()
            ]
        batches.append(list(zip((card.id for card in corpus.cards(index)), documents, strict=True)))
    return batches


def e_step(documents, phi, sizes, weights, modalities, config, terms):
    n_wt = np.zeros_like(phi)
    fitted = {}
    alpha = np.full(phi.shape[1], priors(config.model)[0])
    passes = config.train.inner_passes
    for name, edges in documents:
        rows = np.array([phi[own].prod(axis=0) for own, _, _ in edges])
        unit = np.array([weights[own].mean() * terms.types[kind] for own, _, kind in edges])
        counts = np.array([count for _, count, _ in edges])
        own = (
            np.minimum(unit * np.minimum(counts, 1), 1)
            if config.train.e_step != "classic"
            else None
        )
        is_text = [modalities[e[0][0]] == 0 for e in edges]
        mass = norm(np.ones(len(alpha)), 0)
        for inner in range(passes + 1):
            p = shares(rows, mass, own if inner >= 2 else None, alpha)
            p[is_text] = norm(p[is_text] + terms.text(p[is_text]), 1)
            if inner < passes:
                n = (counts * unit) @ p
                state = {"inner": inner, "theta": norm(mass, 0), "n": n, "id": name, "sizes": sizes}
                state["words"] = np.bincount([e[0][0] for e in edges], counts, len(phi))
                mass = np.maximum(n + alpha + terms.theta(SimpleNamespace(**state)), 0)
                mass = mass if mass.any() else n
        for (tokens, _, _), added in zip(edges, (counts * unit)[:, None] * p, strict=True):
            np.add.at(n_wt, tokens, added)
        fitted[name] = norm(mass, 0)
    return n_wt, fitted


def train(corpus, phi, config, in_order=False, /, **given):
    """A DetSync pass, and offline ones. Returns the last state."""
    nothing = dict.fromkeys(["phi", "theta", "text"], lambda _: 0)
    terms = SimpleNamespace(**nothing | {"types": [1]} | given)
    options = config.train
    vocabulary = corpus.vocabulary
    batches = read(corpus, in_order)
    by_modality = np.array([config.model.modalities.get(name, 1) for name in vocabulary.modalities])
    modalities = vocabulary.modality_of_row
    masses = corpus.totals @ by_modality
    weights = by_modality[modalities]
    n_wt = phi
    beta = priors(config.model)[1] * weights[:, None]
    for number in range(1, options.passes + 1):
        order = keyed_order(len(batches), "batches", options.seed, number)
        size = options.update_every if number == 1 else len(order)
        versions = [(phi, n_wt.sum(axis=0))]
        thetas = {}
        for g, start in enumerate(range(0, len(order), size)):
            window = order[start : start + size]
            seen = versions[max(0, g - 1)]
            documents = [document for index in window for document in batches[index]]
            new, fitted = e_step(documents, *seen, weights, modalities, config, terms)
            share = masses[window].sum() / masses.sum()
            rho = (g + 1) ** -options.kappa * min(1, share * len(order) / size)
            n_wt = (1 - rho) * n_wt + rho * new / share
            thetas = thetas | fitted
            state = SimpleNamespace(phi=phi, n=n_wt, beta=beta, number=number)
            phi = m_step(n_wt, beta + terms.phi(state), modalities)
            versions.append((phi, n_wt.sum(axis=0)))
    return SimpleNamespace(phi=phi, n=n_wt, seen=seen[0], thetas=thetas, documents=documents)
