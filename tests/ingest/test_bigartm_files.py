"""The files are encoded here by hand, from the protocol buffers' wire format."""

import struct
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from psartm.ingest.readers import read_documents
from psartm.ingest.side_files import Word, read_pairs, read_values
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from tests.commands.test_import import tokens


def varint(n):
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def field(number, *values):
    def one(value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        if isinstance(value, float):
            return varint(number << 3 | 5) + struct.pack("<f", value)
        value = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(value)) + value

    return b"".join(map(one, values))


WORDS = field(1, "cat", "dog", "pet") + field(2, "@default_class", "@default_class", "tag")
DICTIONARY = [
    field(2, "cat", "eel") + field(3, *["@default_class"] * 2) + field(4, 0.75, 0.25),
    field(7, 0) + field(8, 1) + field(9, 3.0),
]


def batch_of(bags):
    items = (
        field(3, f"d{n}") + field(4, *bag) + field(5, *map(float, bag.values()))
        for n, bag in enumerate(bags)
    )
    return WORDS + field(3, *items)


def write_dictionary(name, cut=None):
    chunks = b"".join(struct.pack("<I", len(chunk)) + chunk for chunk in DICTIONARY)
    Path(name).write_bytes((b"\0" + chunks)[:cut])


def documents(path):
    return list(read_documents([Path(path)], InputOptions()))


@given(st.lists(st.dictionaries(st.integers(0, 1), st.integers(1, 999), min_size=1), min_size=1))
def test_any_counts_come_back_from_a_batch(bags):
    Path("a.batch").write_bytes(batch_of(bags))

    assert [(d.id, d.bags, d.edges) for d in documents("a.batch")] == [
        (f"d{n}", {"": {["cat", "dog"][w]: c for w, c in bag.items()}}, ())
        for n, bag in enumerate(bags)
    ]


@given(at=st.integers(0, 90), junk=st.binary(max_size=3), dropped=st.integers(0, 3))
def test_a_garbled_batch_is_read_or_refused_by_name(at, junk, dropped):
    content = batch_of([{0: 2, 2: 1}, {1: 3}])
    Path("a.batch").write_bytes(content[:at] + junk + content[at + dropped :])

    try:
        outcome = all(
            n > 0 for d in documents("a.batch") for b in d.bags.values() for n in b.values()
        )
    except InputError as error:
        outcome = "a.batch" in str(error)
    assert outcome


def test_a_folder_of_batches_with_transactions_and_the_old_layout():
    Path("batches").mkdir()
    joined = (
        field(1, 7)
        + field(4, 0, 2, 1)
        + field(5, 2.0, 1.0, 1.0)
        + field(6, 0, 2, 3)
        + field(7, 1, 0)
    )
    Path("batches/b.batch").write_bytes(
        WORDS + field(3, joined) + field(6, "@default_transaction", "buy")
    )
    Path("batches/a.batch").write_bytes(
        field(1, "cat") + field(3, field(2, field(2, 0) + field(3, 5)))
    )

    old, new = documents("batches")

    assert old.bags == {"": {"cat": 5}}
    assert new.id == "7"
    assert new.edges == [([("", "cat"), ("tag", "pet")], 2, "buy"), ([("", "dog")], 1, "default")]


def test_a_dictionary_gives_values_and_pairs_and_filters_an_import(psartm):
    write_dictionary("a.dict")
    write_dictionary("cut.dict", cut=-5)
    Path("a.batch").write_bytes(batch_of([{0: 1, 1: 5, 2: 1}]))
    cat = Word("cat", "")
    eel = Word("eel", "")

    psartm("import a.batch -o c.h5 --dictionary a.dict")

    assert tokens() == {"text": ["cat"], "tag": ["pet"]}
    assert list(read_values(Path("a.dict"))) == [(cat, 0.75), (eel, 0.25)]
    assert list(read_pairs(Path("a.dict"))) == [([cat, eel], 3)]
    with pytest.raises(InputError, match=r"cut\.dict is damaged"):
        read_values(Path("cut.dict"))
