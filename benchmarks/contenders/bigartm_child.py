"""The process that bigartm.py starts. It keeps its batches in memory, and computes no scores."""

import json
import sys
import time

import artm
import numpy as np
from scipy import sparse


def main(
    topics: int, threads: int, online: bool = False, alpha: float = 0, beta: float = 0
) -> None:
    counts = sparse.load_npz("counts.npz")
    words = [str(word) for word in range(counts.shape[0])]
    vocabulary = dict(enumerate(words))
    batches = artm.BatchVectorizer(
        data_format="bow_n_wd", n_wd=counts, vocabulary=vocabulary, batch_size=1000
    )
    model = artm.ARTM(
        num_topics=topics,
        num_processors=threads,
        num_document_passes=10,
        dictionary=batches.dictionary,
        cache_theta=False,
    )
    if alpha:
        model.regularizers.add(artm.SmoothSparseThetaRegularizer(tau=alpha))
    if beta:
        model.regularizers.add(artm.SmoothSparsePhiRegularizer(tau=beta))
    print(0, flush=True)

    for order in sys.stdin:
        began = time.perf_counter()
        if order.strip() == "phi":
            values, rows, _ = model.get_phi_dense()
            np.save("phi.npy", values[np.argsort([int(word) for _, word in rows])])
        elif online:
            for _ in range(int(order)):
                model.fit_online(batches, tau0=1, kappa=0.5, update_every=threads)
        else:
            model.fit_offline(batches, num_collection_passes=int(order))
        print(time.perf_counter() - began, flush=True)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
