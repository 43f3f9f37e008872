import json

import pytest
from support import topics

import shallows


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("bulk") / "model.safetensors"
    shallows.Classifier().fit(*topics(300)).model_.save(path)
    return path


@pytest.fixture(scope="session")
def model(model_file):
    return shallows.load(model_file)


@pytest.fixture
def predict(cli, model_file):
    """Runs the command, and returns what it printed, or its message if it is expected to refuse."""

    def run(*arguments, stdin=b"", refused=False):
        result = cli("predict", model_file, *arguments, stdin=stdin)
        assert result.code == 2 * refused, result.err
        return result.err if refused else [json.loads(line) for line in result.out.split("\n")[:-1]]

    return run


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """Writes a JSON Lines file and returns its records. Chunks are small, so that it has several."""
    monkeypatch.setattr("shallows.data.streams.BLOCK_BYTES", 1500)

    def write(name, rows=60, seed=1):
        records = [{"id": f"{name}:{n}", "text": text} for n, text in enumerate(topics(rows, seed=seed)[0])]
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("".join(json.dumps(record) + "\n" for record in records))
        return records

    return write
