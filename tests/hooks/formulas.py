"""For each regularizer, its table and its formula: w is the world, and s the state."""

from typing import NamedTuple

import numpy as np

from tests.reference import norm


class Case(NamedTuple):
    table: dict
    kind: str
    formula: object


CASES = {}


def case(kind, name, **options):
    def enter(formula):
        CASES[formula.__name__] = Case({"name": name, **options}, kind, formula)

    return enter


def only(rows, term):
    result = np.zeros_like(term)
    result[rows] = term[rows]
    return result


@case("phi", "smooth_phi", weight=0.7, dictionary="values.csv", ramp_passes=2, first_pass=2)
def ramped_dictionary(w, s):
    return 0.7 * (s.number - 1) / 2 * w.values[:, None]


@case("phi", "sparse_phi", weight=3, dictionary="frequency", power=0.5, topics=[1, 3])
def phi_power(w, s):
    return -3 * w.shares[:, None] * 0.5 * s.phi**0.5 * [0, 1, 0, 1, 0]


@case("phi", "smooth_phi", weight=0.1, dictionary=["W3", "t1", "absent"], relative=True)
def relative_word_list(w, s):
    term = np.zeros_like(s.n)
    for token, modality in ("w3", "text"), ("t1", "tag"):
        term[w.tokens.index(token)] = 0.1 * s.n[w.rows[modality]].sum() / 5
    return term


@case("phi", "decorrelate_phi", weight=20, pairs=[[0, 1, 1], [4, 1, 0.5]])
def decorrelation_pairs(w, s):
    q = np.zeros((5, 5))
    q[0, 1] = q[1, 0] = 1
    q[1, 4] = q[4, 1] = 0.5
    return -20 * s.phi * np.einsum("ts,ws->wt", q, s.phi)


@case("phi", "label_phi", weight=40, modalities=["tag"])
def labels(w, s):
    return only(w.rows["tag"], 40 * w.shares[:, None] * norm(s.n, 1))


@case("phi", "coherence_phi", weight=0.05, pairs="pairs.csv", symmetric=False)
def coherence(w, s):
    return 0.05 * w.one_way @ s.n


@case("phi", "biterms_phi", weight=2, pairs="pairs.csv")
def biterms(w, s):
    joint = norm(s.n.sum(axis=0) * s.phi[:, None] * s.phi[None], 2)
    return 2 * np.einsum("wv,wvt->wt", w.links, joint)


@case("phi", "net_plsa_phi", weight=0.002, pairs="pairs.csv", dictionary="values.csv")
def net_plsa(w, s):
    sizes = np.where(w.values > 0, w.values, 1)[:, None]
    gaps = (s.phi / sizes)[None] - (s.phi / sizes)[:, None]
    pulls = np.einsum("uv,uvt->ut", w.links, gaps) / sizes
    return 0.002 * s.phi * s.n[w.rows["text"]].sum(axis=0) ** 2 * pulls


@case("phi", "smooth_time_phi", weight=2, modalities=["week"])
def time(w, s):
    term = np.zeros_like(s.n)
    weeks = [w.tokens.index(f"week{n}") for n in range(7, 12)]
    for before, now, after in zip(weeks, weeks[1:], weeks[2:], strict=False):
        term[now] = 2 * s.phi[now] * np.sign(s.phi[[before, after]] - s.phi[now]).sum(axis=0)
    return term


def beyond_the_largest(counts, keep, share):
    dropped = np.ones(len(counts), bool)
    total = 0
    for place in np.argsort(-counts, kind="stable")[:keep]:
        dropped[place] = False
        total = total + counts[place]
        if total >= share * counts.sum():
            break
    return dropped


@case("phi", "specified_sparse_phi", keep=9, share=0.9, modalities=["text"], first_pass=3)
def specified_by_topic(w, s):
    rows = w.rows["text"]
    dropped = np.zeros(s.n.shape, bool)
    dropped[rows] = np.transpose([beyond_the_largest(column, 9, 0.9) for column in s.n[rows].T])
    return -(s.n + s.beta) * dropped * (s.number == 3)


@case("phi", "specified_sparse_phi", by="token", keep=2, share=0.8, weight=0.9)
def specified_by_token(w, s):
    return -0.9 * (s.n + s.beta) * [beyond_the_largest(row, 2, 0.8) for row in s.n]


@case("phi", "hierarchy", parent="parent.h5", weight=0.5, sparsing=0.2)
def hierarchy(w, s):
    smoothed_sizes = w.parent.arrays["sizes"] + 0.01 * np.bincount(w.modalities)[:, None]
    unsmoothed = w.parent.phi.array() * smoothed_sizes[w.modalities] - 0.01
    n_wa = unsmoothed * np.array([1, 2, 1])[w.modalities, None]
    psi = np.full((2, 5), 0.2)
    for _ in range(10):
        n_at = np.einsum("wa,wat->at", n_wa, norm(s.phi[:, None] * psi, 2))
        psi = norm(n_at - 0.2 * n_at.sum() / 5 * (1 / 2 - norm(norm(n_at, 1), 0)), 1)
    return 0.5 * np.einsum("wa,wat->wt", n_wa, norm(s.phi[:, None] * psi, 2))


@case("theta", "sparse_theta", weight=0.5, power=0.5, inner_weights=[0, 1, 2])
def theta_power(w, s):
    return -0.5 * min(s.inner, 2) * 0.5 * s.theta**0.5


@case("theta", "smooth_theta", weight=2, topics=[0, 4], topic_weights=[1, 3], inner_weights=[1])
def topic_weights(w, s):
    return np.array([2, 0, 0, 0, 6])


@case("theta", "smooth_theta", weight=0.3, documents="documents.csv", relative=True)
def listed_documents(w, s):
    number = int(s.id[1:])
    return 0.3 * 21 * norm(w.by_document[number], 0) if number < 20 else 0


@case("theta", "select_topics", weight=0.1)
def topic_selection(w, s):
    return -0.1 * (s.n + 0.03) * s.sizes.sum() / (5 * s.sizes)


@case("theta", "confine_theta", dictionary={"w3": 2, "t1": 1}, scale=3, topics=[1])
def confinement(w, s):
    found = 2 * s.words[w.tokens.index("w3")] + s.words[w.tokens.index("t1")]
    return -(s.n + 0.03) * np.exp(-found / 3) * [0, 1, 0, 0, 0]


@case("text", "smooth_ptdw", weight=0.4, window=4, topics=[0, 1, 2, 3], threshold=0.5)
def ptdw_sum(w, p):
    part = p * (p[:, 4:] <= 0.5)
    return [0.4 * part[max(0, j - 2) : j + 3].sum(axis=0) * part[j].any() for j in range(len(p))]


@case("text", "smooth_ptdw", weight=0.5, mode="product")
def ptdw_product(w, p):
    return [0.5 * (norm(p[max(0, j - 1) : j + 2].prod(axis=0), 0) - p[j]) for j in range(len(p))]


@case("text", "segment_ptdw", weight=0.8, window=4, threshold=0.2, topics=[0, 1, 2, 3])
def segmentation(w, p):
    topics = [p[0].argmax()]
    weights = 1 - p[:, 4]
    for j in range(1, len(p)):
        spans = slice(max(0, j - 4), j), slice(j, j + 4)
        left, right = (np.average(p[span], axis=0, weights=weights[span]) for span in spans)
        old = left.argmax()
        new = right.argmax()
        turns = (left[old] - right[old] + right[new] - left[new]) / 2 > 0.2
        topics.append(new if turns else topics[-1])
    return 0.8 * (np.eye(5)[topics] - p)
