"""The process that peer.py starts. Each token is named by the number of its row."""

import json
import uuid
from pathlib import Path

import artm
import numpy as np
from scipy import sparse

JOB = json.loads(Path("job.json").read_text())


def batches(names: list[object]) -> artm.BatchVectorizer:
    for name in names:
        path = Path(f"{name}.batch")
        if not path.exists():
            counts = sparse.load_npz(f"{name}.npz").tolil()
            batch = artm.messages.Batch(id=str(uuid.uuid4()))
            batch.token.extend(map(str, range(counts.shape[1])))
            batch.class_id.extend(JOB["modalities"])
            for number, (words, weights) in enumerate(zip(counts.rows, counts.data, strict=True)):
                batch.item.add(id=number, token_id=words, token_weight=weights)
            path.write_bytes(batch.SerializeToString())
    files = [f"{name}.batch" for name in names]
    return artm.BatchVectorizer(data_path=".", batches=files, gather_dictionary=False)


def dictionary() -> artm.Dictionary:
    data = artm.messages.DictionaryData(name="words")
    made = artm.Dictionary()
    data.token.extend(map(str, range(len(JOB["shares"]))))
    data.class_id.extend(JOB["modalities"])
    for values in data.token_value, data.token_tf, data.token_df:
        values.extend(JOB["shares"])
    made.create(data)
    return made


def phi(model: artm.ARTM) -> np.ndarray:
    values, rows, _ = model.get_phi_dense()
    return values[np.argsort([int(word) for _, word in rows])]


def main() -> None:
    words = dictionary()
    model = artm.ARTM(
        num_topics=JOB["topics"], class_ids=JOB["weights"], dictionary=words, num_document_passes=10
    )
    for name, options in JOB["regularizers"]:
        options |= {"dictionary": words} if options.get("dictionary") else {}
        model.regularizers.add(getattr(artm, name)(**options))
    result = {"first": phi(model)}
    for order, windows in JOB["passes"]:
        if windows:
            model.fit_online(batches(order), **windows)
        else:
            model.fit_offline(batches(order))
    if Path("test.npz").exists():
        result["theta"] = model.transform(batches(["test"])).sort_index(axis=1).to_numpy().T
    np.savez("result.npz", phi=phi(model), **result)


if __name__ == "__main__":
    main()
