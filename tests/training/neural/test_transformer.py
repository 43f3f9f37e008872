import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from safetensors.numpy import save_file
from support import topics, write_encoder

import shallows
from shallows.base.errors import DataError, ModelFileError
from shallows.data.values import as_examples
from shallows.models.recipes.neural import Transformer
from shallows.models.scorers.transformer import ARCHITECTURES, SentenceEncoder
from shallows.selection.splits import plan_validation
from shallows.selection.trials import validate
from shallows.text.inputs import Texts
from shallows.training import fit_model, fit_scorer
from shallows.training.neural.pretrained import read_encoder
from shallows.training.run import Run

torch = pytest.importorskip("torch")


def encode(encoder, *texts):
    return encoder.encode(Texts(pa.array(texts, pa.large_string())))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_vectors_match_the_library_on_unpadded_texts(make_encoder, architecture):
    from tokenizers import Tokenizer

    (folder, network), texts = make_encoder(architecture), ["soup", "we saw a very sunny match today", "rain and fog"]
    state, tokeniser = torch.get_rng_state(), Tokenizer.from_file(str(folder / "tokenizer.json"))
    mean, first = (read_encoder(Transformer(encoder=folder, pooling=pooling)) for pooling in ("mean", "first"))
    (means, known), (firsts, _) = encode(mean, *texts, "", "soup " * 99), encode(first, *texts)
    for row, text in enumerate(texts):
        states = network(torch.tensor([tokeniser.encode(text).ids])).last_hidden_state[0].detach().numpy()
        for got, expected in ((means[row], states.mean(axis=0)), (firsts[row], states[0])):
            np.testing.assert_allclose(got, expected / np.linalg.norm(expected), atol=1e-5)
    assert known.tolist() == [True, True, True, False, True] and torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("older_file", [False, True])
def test_modernberts_windows_and_rotations_are_followed(tmp_path, older_file):
    transformers, folder = pytest.importorskip("transformers"), write_encoder(tmp_path, "modernbert")[0]
    config = json.loads((folder / "config.json").read_text())
    config = {name: value for name, value in config.items() if name not in ("layer_types", "rope_parameters")}
    config |= {"num_hidden_layers": 3, "local_attention": 4, "initializer_range": 0.3}
    config |= {"global_attn_every_n_layers": 2, "global_rope_theta": 50.0, "local_rope_theta": 7.0}
    network = transformers.ModernBertModel(transformers.ModernBertConfig(**config)).eval()
    network.save_pretrained(folder)
    if older_file:
        (folder / "config.json").write_text(json.dumps(config))
    encoder, text = read_encoder(Transformer(encoder=folder)), " ".join(topics(3)[0])
    ids = encoder.built[0].encode(text).ids
    expected = network(torch.tensor([ids])).last_hidden_state[0].mean(dim=0).detach().numpy()
    np.testing.assert_allclose(encode(encoder, text)[0][0], expected / np.linalg.norm(expected), atol=1e-5)


def with_modules(folder, pooling, *kinds, **files):
    """Adds what Sentence Transformers saves beside a network. Each module's folder is named after its kind."""
    paths = {"Transformer": "", "Pooling": "Pooling"} | {kind: kind for kind in kinds}
    files["modules"] = [{"path": path, "type": f"sentence_transformers.models.{kind}"} for kind, path in paths.items()]
    for name, content in (files | {"Pooling/config": pooling}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / f"{name}.json").write_text(json.dumps(content))
    return Transformer(encoder=folder)


PROMPTS = {"config_sentence_transformers": {"prompts": {"topic": "we saw "}, "default_prompt_name": "topic"}}


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode_max_tokens": True}, lambda states: states.max(axis=0)),
        ({"pooling_mode": "mean"}, lambda states: states.mean(axis=0)),
    ],
)
def test_an_encoders_own_pooling_length_prompt_and_layers_are_followed(make_encoder, pooling, pool):
    from tokenizers import Tokenizer

    folder, network = make_encoder()
    own = {"sentence_bert_config": {"max_seq_length": 7, "do_lower_case": True}, **PROMPTS}
    own["Dense/config"] = {"activation_function": "torch.nn.modules.activation.Tanh"}
    recipe = with_modules(folder, pooling, "Dense", "Normalize", **own)
    weights = np.random.default_rng(0).normal(0, 0.2, (5, 48)).astype(np.float32)
    save_file({"linear.weight": weights, "linear.bias": weights[:, 0].copy()}, folder / "Dense/model.safetensors")
    model = shallows.load(fit_model(recipe.replace(epochs=1), as_examples(*topics(9)), Run()).to_bytes())
    vectors, tokeniser = (
        model.embed(["SOUP", "rain and fog and snow", ""]),
        Tokenizer.from_file(f"{folder}/tokenizer.json"),
    )
    for got, read in zip(vectors, ["we saw soup", "we saw rain and fog"], strict=False):
        states = network(torch.tensor([tokeniser.encode(read).ids])).last_hidden_state[0].detach().numpy()
        expected = np.tanh(weights @ pool(states) + weights[:, 0])
        np.testing.assert_allclose(got, expected / np.linalg.norm(expected), atol=1e-5)
    assert not vectors[2].any()
    overruled = read_encoder(recipe.replace(pooling="first", max_tokens=99, prompt=""))
    assert (overruled.pooling, overruled.max_tokens, overruled.prompt) == ("first", 40, "")


@pytest.mark.parametrize(
    ("pooling", "kinds", "files", "reason"),
    [
        ({"pooling_mode": "lasttoken"}, [], {}, "pools by lasttoken"),
        ({"pooling_mode": ["cls", "mean"]}, [], {}, "pools by cls and mean"),
        ({"pooling_mode": "mean", "include_prompt": False}, [], PROMPTS, "leaves out the prompt"),
        ({"pooling_mode": "mean"}, ["LayerNorm"], {}, "Pooling, LayerNorm"),
        ({"pooling_mode": "mean"}, ["Normalize", "Dense"], {}, "Normalize, Dense"),
        ({"pooling_mode": "mean"}, ["Dense"], {"Dense/config": {"activation_function": "torch.nn.GELU"}}, "GELU"),
    ],
)
def test_what_cannot_be_followed_is_refused(make_encoder, pooling, kinds, files, reason):
    with pytest.raises(DataError, match=reason):
        read_encoder(with_modules(make_encoder()[0], pooling, *kinds, **files))


def test_the_file_holds_the_whole_encoder(make_encoder):
    (folder, _), (texts, names), (new, truth) = make_encoder(), topics(150), topics(30, seed=1)
    model = fit_model(Transformer(encoder=folder, epochs=20), as_examples(texts, names), Run())
    paired = fit_model(Transformer(encoder=folder, epochs=1), as_examples([(t, t) for t in texts], names), Run())
    shutil.rmtree(folder)
    loaded = shallows.load(model.to_bytes())
    np.testing.assert_allclose(loaded.predict_proba(new), model.predict_proba(new), atol=1e-6)
    assert np.mean(np.array(loaded.predict(new)) == truth) > 0.85 and loaded.predict([]) == []
    assert shallows.load(paired.to_bytes()).embed([("soup", "rain")]).shape == (1, 4 * 48)


def test_it_embeds_without_labels(make_encoder):
    recipe, texts = Transformer(encoder=make_encoder()[0]), ["soup", "rain and fog"]
    np.testing.assert_array_equal(
        shallows.Embedder(recipe).fit_transform(texts), encode(read_encoder(recipe), *texts)[0]
    )


def test_each_text_is_embedded_once_but_a_kept_model_reads_afresh(make_encoder, monkeypatch):
    embedded, embed = Counter(), SentenceEncoder.embed
    monkeypatch.setattr(SentenceEncoder, "embed", lambda *given: embedded.update(given[1]) or embed(*given))
    (texts, names), run = topics(60), Run()
    examples = as_examples(texts, names)
    recipe = Transformer(encoder=make_encoder()[0], epochs=2).resolved(examples.profile)
    for l2 in (0.0, 0.1):
        validate(recipe.replace(l2=l2), plan_validation(examples, None, 3, 0), run)
    refit = fit_scorer(recipe, examples, run)
    assert embedded == Counter(set(texts)) and refit.reused_seconds > 0
    refit.scorer.score(examples.inputs)
    assert min(embedded.values()) == 2


def test_a_configuration_cannot_name_code(make_encoder):
    naming_code = {"auto_map": {"AutoModel": "custom.Model"}, "attn_implementation": "custom"}
    encoder = read_encoder(Transformer(encoder=make_encoder(**naming_code)[0]))
    assert not naming_code.keys() & encoder.config.keys()
    for change in ({"attn_implementation": "relu"}, {"hidden_act": "custom"}, {"num_hidden_layers": 10**9}):
        with pytest.raises(ValueError, match="expected"):
            replace(encoder, config=encoder.config | change)
    with pytest.raises(ValueError, match="type 'auto'"):
        replace(encoder, architecture="auto")
    with pytest.raises(ModelFileError, match="cannot be rebuilt"):
        encode(replace(encoder, config=encoder.config | {"intermediate_size": 17}), "soup")


def test_an_unusable_encoder_gets_a_clear_error(make_encoder, tmp_path):
    broken = make_encoder()[0]
    (broken / "tokenizer.json").write_text("{")
    sources = {
        tmp_path / "missing": "no such encoder",
        "absent/model.safetensors": "no such encoder",
        tmp_path: "config.json",
        make_encoder(model_type="gpt2")[0]: "'gpt2'.*bert",
        broken: "cannot read the encoder",
    }
    for source, message in sources.items():
        with pytest.raises(DataError, match=message):
            fit_model(Transformer(encoder=source), as_examples(*topics(9)), Run())
