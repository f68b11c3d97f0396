"""Computing the vectors of texts with sentence-transformers, which loads slowly."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from psartm.ingest.document import Document, Vector
from psartm.ingest.records.vectors import vector_of
from psartm.ingest.vectors.embedders import Embedder, check_installed
from psartm.util.errors import InputError
from psartm.util.text import encodable

# A model reads only its first tokens, and none has more characters than this on average.
TOKEN_CHARACTERS = 20
_BUSY = threading.Lock()  # A model's tokenizer cannot serve two threads at once.


class Embedding(NamedTuple):
    """Gives documents their vectors. It can be sent to another process."""

    embedder: Embedder
    folder: Path | None = None  # It is known if the user has just named the model.
    threads: int | None = None  # None leaves the choice to PyTorch.

    def __call__(self, documents: list[Document]) -> list[Vector]:
        """Each document's own vector, or else that of its text, if it has one."""
        wanted = {own.text: None for own in documents if own.text and own.vector is None}
        texts = list(filter(str.strip, wanted))
        with _BUSY:
            found = dict(zip(texts, self._vectors_of(texts), strict=True)) if texts else {}
        return [
            found.get(own.text or "") if own.vector is None else own.vector for own in documents
        ]

    def _vectors_of(self, texts: list[str]) -> list[Vector]:
        check_installed()
        folder = self.folder or self.embedder.folder()
        model = _loaded(folder, self.embedder.sha256)

        import torch

        n_characters = int(TOKEN_CHARACTERS * min(model.max_seq_length or 10**6, 10**6))
        starts = [encodable(text.strip()[:n_characters]) for text in texts]
        before = torch.get_num_threads()
        torch.set_num_threads(self.threads or before)
        try:
            return list(map(vector_of, model.encode(starts, show_progress_bar=False)))
        except ValueError as error:
            raise InputError(f"The model in {folder} cannot embed the texts: {error}.") from error
        finally:
            torch.set_num_threads(before)


@lru_cache(1)
def _loaded(folder: Path, _sha256: str) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        return SentenceTransformer(
            str(folder),
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs={"use_safetensors": True},
        )
    except Exception as error:  # Several libraries read the files, and each has errors of its own.
        cause = " ".join(str(error).split())
        raise InputError(
            f"Cannot load the embedding model in {folder}. psartm runs no code that comes with a "
            f"model. The library says: {cause:.300}"
        ) from error
    finally:
        if had_bars:
            logging.enable_progress_bar()
