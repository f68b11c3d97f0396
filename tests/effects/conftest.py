import numpy as np
import pytest

from psartm import ARTM

PETS = ["cat", "dog", "pet"]
LAW = ["tax", "law", "court"]


class Pets:
    """A model of two topics without a common word, so that each document's true share is known."""

    def __init__(self):
        self.model = ARTM(2).fit([PETS * 5, LAW * 5] * 10)
        self.topic = int(self.model.transform([PETS]).argmax())

    def effects(self, by, shares, fields, lengths=20, **options):
        """The effects on the topic of pets, in documents with these shares of it."""
        lengths = np.broadcast_to(lengths, len(shares))
        pets = np.rint(np.multiply(shares, lengths))
        bags = [{"cat": int(n), "tax": int(m - n)} for n, m in zip(pets, lengths, strict=True)]
        records = [{"text": bag} for bag in bags]
        return self.model.effects(by, records, fields=fields, topics=[self.topic], **options)

    def levels(self, values, name="x", **options):
        """The names of the levels of a field with these values."""
        found = self.effects(name, np.ones(len(values)), {name: values}, **options)
        return found["level"].tolist()


@pytest.fixture(scope="package")
def pets():
    return Pets()
