import pytest
from support import write_encoder, write_vectors


@pytest.fixture(scope="session")
def word_vectors(tmp_path_factory):
    return str(write_vectors(tmp_path_factory.mktemp("vectors") / "vectors.txt", 16))


@pytest.fixture(scope="session")
def make_encoder(tmp_path_factory):
    pytest.importorskip("torch"), pytest.importorskip("transformers")
    return lambda *arguments, **config: write_encoder(tmp_path_factory.mktemp("encoder"), *arguments, **config)
