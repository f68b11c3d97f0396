"""Matrix Market: a sparse matrix of counts. Its entries come in any order, so it is read whole."""

import io
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from psartm.ingest.document import Document, parse_count
from psartm.ingest.readers.numbered import MAX_EMPTY_DOCUMENTS, words_for
from psartm.storage.vocabulary import UNNAMED
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.lines import FillerLimit, read_lines


def read(path: Path, options: InputOptions) -> Iterator[Document]:
    tokens = [token for _, token in words_for(path, options)]
    content, limit = io.BytesIO(), FillerLimit(path)
    for number, line in read_lines(path, options.encoding):
        limit.count(number, line, is_filler=(text := line.strip())[:1] in "%")
        content.write(f"{text}\n".encode())
    try:
        matrix = _matrix(content.getvalue(), len(tokens))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {str(error).rstrip('.')}.") from error
    for start, stop in pairwise(matrix.indptr):
        words, counts = matrix.indices[start:stop].tolist(), matrix.data[start:stop].tolist()
        yield Document({UNNAMED: dict(zip(map(tokens.__getitem__, words), counts, strict=True))})


def _matrix(content: bytes, n_words: int) -> sparse.csr_array:
    """(documents, words), whichever way round it was saved."""
    from scipy.io import mminfo, mmread

    rows, columns, entries, layout, kind, _ = mminfo(io.BytesIO(content))
    if layout != "coordinate" or kind == "complex":
        raise ValueError(f"expected a `coordinate` matrix of counts, found `{layout} {kind}`")
    if n_words not in (rows, columns):
        raise ValueError(f"the matrix is {rows} by {columns}, and there are {n_words} words")
    if entries > content.count(b"\n"):
        raise ValueError(f"the header promises {entries} entries, and the file is cut short")
    if rows + columns - n_words > entries + MAX_EMPTY_DOCUMENTS:
        raise ValueError(f"more than {MAX_EMPTY_DOCUMENTS:,} documents would be empty")
    # An integer matrix would have 1.5 cut to 1 without a word.
    found = mmread(io.BytesIO(content.replace(b"integer", b"real", 1)), spmatrix=False)
    for extreme in np.min(found.data, initial=0), np.max(found.data, initial=0):
        parse_count(float(extreme))
    matrix = sparse.csr_array(found if columns == n_words else found.T)
    matrix.eliminate_zeros()
    return matrix
