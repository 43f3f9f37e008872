"""Placement, as far as a machine without a GPU can check it.

A tensor on PyTorch's meta device holds no values, so it fails if it is read back or meets one from the CPU.
"""

import itertools
import pickle

import numpy as np
import pytest
from support import topics

import shallows
from shallows.base import pytorch
from shallows.base.errors import SettingError
from shallows.data.values import as_examples
from shallows.models.recipes.neural import CNN, LSTM, FineTuned
from shallows.training import fit_model
from shallows.training.embeddings.lexicon import build_lexicon
from shallows.training.run import Run

torch = pytest.importorskip("torch")

from shallows.training.neural.fitting import TextLearner  # noqa: E402
from shallows.training.neural.tagging import TagLearner, chain_loss  # noqa: E402

META, CPU = torch.device("meta"), torch.device("cpu")
TEXTS, LABELS = topics(12)
WORDS = [text.split() for text in TEXTS]
PROBLEMS = {
    "texts": lambda: as_examples(TEXTS, LABELS),
    "pairs": lambda: as_examples(list(zip(TEXTS, TEXTS[::-1], strict=True)), LABELS),
    "tags": lambda: as_examples(WORDS, [["AB"[len(word) % 2] for word in words] for words in WORDS], "tagging"),
}


@pytest.mark.parametrize("table", ["tuned", "projected"])
@pytest.mark.parametrize("kind", [CNN, LSTM])
@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_step_stays_on_the_device(word_vectors, monkeypatch, problem, kind, table):
    examples, generator = PROBLEMS[problem](), torch.Generator()
    pytorch.import_extra("torch._dynamo")
    monkeypatch.setattr(torch, "Generator", lambda device: generator)  # The meta device has none.
    recipe = kind(vectors=word_vectors, table=table, dim=8).resolved(examples.profile)
    lexicon = build_lexicon(recipe, examples.inputs.words if problem == "tags" else examples.inputs, 1)
    learner = (TagLearner if problem == "tags" else TextLearner)(
        recipe, examples, lexicon, META, np.random.default_rng(0)
    )
    loss = learner.loss(np.arange(4))
    learner.network.learn(loss)
    assert loss.device == META
    with pytest.raises(NotImplementedError, match="meta"):  # Only a snapshot reads weights back.
        learner.snapshot()


def test_a_step_of_fine_tuning_stays_on_the_device(make_encoder, monkeypatch):
    from shallows.training.neural.finetuning import _Learner

    examples = PROBLEMS["pairs"]()
    learner = _Learner(FineTuned(encoder=make_encoder("mpnet")[0]), examples, META, np.random.default_rng(0))
    monkeypatch.setattr(torch.Tensor, "all", lambda mask: False)  # transformers asks whether there is any padding.
    assert learner.learn(np.arange(4), 1.0).device == META


def test_the_chains_loss_matches_a_sum_over_every_path():
    random, bounds = np.random.default_rng(0), np.array([0, 2, 2, 6, 7, 10])
    emissions, transitions = (random.normal(size=shape).astype(np.float32) for shape in ((10, 3), (4, 4)))
    tags, weights = random.integers(3, size=10), random.random(5).astype(np.float32)

    def score(start, path):
        moves = sum(transitions[step] for step in itertools.pairwise([3, *path, 3]))
        return moves + sum(emissions[start + place, tag] for place, tag in enumerate(path))

    expected = 0
    for weight, (start, stop) in zip(weights, itertools.pairwise(bounds), strict=True):
        paths = itertools.product(range(3), repeat=stop - start)
        expected += weight * (np.logaddexp.reduce([score(start, p) for p in paths]) - score(start, tags[start:stop]))
    loss = chain_loss(torch.tensor(emissions), bounds, tags, weights, torch.tensor(transitions))
    assert float(loss) == pytest.approx(expected, rel=1e-5)


@pytest.fixture(scope="module", params=["cnn", "finetuned"])
def model(request, make_encoder):
    recipe = CNN(vectors=None, dim=8) if request.param == "cnn" else FineTuned(encoder=make_encoder()[0])
    return fit_model(recipe.replace(epochs=1), as_examples(TEXTS, LABELS), Run())


def test_a_model_predicts_on_the_named_device_and_does_not_keep_it(model, monkeypatch):
    with pytest.raises(SettingError, match="--device abacus"):
        shallows.load(model.to_bytes(), device="abacus")
    monkeypatch.setattr(pytorch, "choose_device", lambda name: torch.device(name or "cpu"))
    placed = shallows.load(model.to_bytes(), device="meta")
    with pytest.raises((NotImplementedError, RuntimeError), match="meta"):
        placed.predict(TEXTS)
    assert placed.to_bytes() == model.to_bytes()
    assert pickle.loads(pickle.dumps(placed)).predict(TEXTS) == model.predict(TEXTS)


@pytest.mark.parametrize("command", [["predict", "rows.csv"], ["evaluate", "rows.csv"], ["explain", "soup"], ["serve"]])
def test_each_command_that_runs_a_model_takes_a_device(model, cli, tmp_path, command):
    model.save(tmp_path / "deep.safetensors")
    (tmp_path / "rows.csv").write_text("text,label\nsoup,food\n")
    result = cli(command[0], "deep.safetensors", *command[1:], "--device", "abacus")
    assert result.code == 2 and "--device abacus: PyTorch cannot use it" in result.err


def test_a_card_that_does_not_work_is_passed_over_unless_named(monkeypatch, caplog):
    if torch.cuda.is_available():
        pytest.skip("this machine's card works")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    pytorch._warn_once.cache_clear()
    assert pytorch.choose_device(None) == pytorch.choose_device(None) == CPU
    assert caplog.text.count("runs on the CPU") == 1
    with pytest.raises(SettingError, match="--device cuda"):
        pytorch.choose_device("cuda")


def test_which_models_need_pytorch(model):
    assert pytorch.needs_pytorch(model)
    assert not pytorch.needs_pytorch(fit_model(shallows.BagOfWords(), as_examples(TEXTS, LABELS), Run()))
