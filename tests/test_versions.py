"""The declared versions. `python -m tests.drills.lowest` runs all tests on the lowest ones."""

import tomllib

import pytest
from packaging.requirements import Requirement

from tests.drills.lowest import PROJECT, lowest_versions

DECLARED = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]


def versions_of(name, requirements):
    return next(own.specifier for own in map(Requirement, requirements) if own.name == name)


def test_every_requirement_has_a_lowest_version_for_the_drill():
    assert all("==" in requirement for requirement in lowest_versions())


@pytest.mark.parametrize("version", ["2.0.1", "2.0.2"])
def test_an_xopen_that_takes_half_a_zst_file_for_the_whole_is_ruled_out(version):
    assert version not in versions_of("xopen", DECLARED["dependencies"])


def test_the_embeddings_extra_allows_what_transformers_5_27_requires():
    extra = DECLARED["optional-dependencies"]["embeddings"]

    assert "0.23.1" in versions_of("tokenizers", extra)
    assert "0.8.0" in versions_of("safetensors", extra)
