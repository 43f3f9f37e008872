import json
import os
import subprocess
import sys
from urllib.request import Request, urlopen

import msgpack
import numpy as np
import pytest
from huggingface_hub import hf_hub_url
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

from shallows.base.errors import DataError
from shallows.text.conversion import as_texts
from shallows.text.corpus import learn_corpus
from shallows.text.features import Features
from shallows.text.vectors import hub
from shallows.text.vectors.loading import load_vectors
from shallows.text.vectors.spacy import murmur_hashes

PIECES = ["[UNK]", "[CLS]", "the", "cat", "##s", "walk", "##ing"]
TABLE = np.arange(28, dtype=np.float32).reshape(7, 4)
# Keys of en_core_web_lg.
HASHES = {"coffee": 3197928453018144401, "apple": 8566208034543834098, "the": 7425985699627899538}


def looked_up(vectors, text):
    return vectors.lookup(learn_corpus(as_texts([text]), Features(), distinct=False).vocabulary)


def murmur(data):
    multiplier, mask = 0xC6A4A7935BD1E995, (1 << 64) - 1
    state = 1 ^ len(data) * multiplier & mask
    for start in range(0, len(data), 8):
        chunk = int.from_bytes(data[start : start + 8], "little")
        if start + 8 <= len(data):
            chunk = chunk * multiplier & mask
            chunk = (chunk ^ chunk >> 47) * multiplier & mask
        state = (state ^ chunk) * multiplier & mask
    state = (state ^ state >> 47) * multiplier & mask
    return state ^ state >> 47


def test_hashes_are_spacys():
    assert murmur_hashes([word.encode() for word in HASHES]).tolist() == list(HASHES.values())
    words = [np.random.default_rng(length).bytes(length) for length in range(26)] + [b"a\0"]
    assert murmur_hashes(words).tolist() == list(map(murmur, words))


def write_pipeline(folder, rows):
    (vocab := folder / "vocab").mkdir(parents=True)
    with (vocab / "vectors").open("wb") as file:
        np.save(file, TABLE)
    (vocab / "key2row").write_bytes(msgpack.packb({HASHES[word]: row for word, row in rows.items()}))
    (vocab / "strings.json").write_text(json.dumps(sorted([*HASHES, "unused"])))


def test_spacy_is_read_as_a_folder_or_an_installed_package(tmp_path, monkeypatch):
    write_pipeline(folder := tmp_path / "xx_tiny_md" / "xx_tiny_md-1.0", {"the": 5, "coffee": 0, "apple": 5})
    (folder.parent / "__init__.py").write_text("import spacy_is_not_installed")
    monkeypatch.syspath_prepend(tmp_path)
    for source in (folder, folder.parent, "xx_tiny_md"):
        vectors = load_vectors(str(source))
        assert vectors.vocabulary.spell() == ["the", "coffee", "apple"]
        np.testing.assert_array_equal(vectors.take(np.arange(3)), TABLE[[5, 0, 5]])


@pytest.mark.parametrize(("rows", "message"), [({}, "no table of word vectors"), ({"the": 7}, "damaged")])
def test_an_unusable_pipeline_is_refused(tmp_path, rows, message):
    write_pipeline(tmp_path, rows)
    with pytest.raises(DataError, match=message):
        load_vectors(str(tmp_path))


def write_model(folder, tensors, file="model.safetensors"):
    folder.mkdir(exist_ok=True)
    tokeniser = Tokenizer(models.WordPiece({piece: row for row, piece in enumerate(PIECES)}, unk_token="[UNK]"))
    tokeniser.pre_tokenizer, tokeniser.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
    tokeniser.add_special_tokens(PIECES[:2])
    tokeniser.enable_padding(length=9)
    tokeniser.save(str(folder / "tokenizer.json"))
    save_file(tensors, folder / file)


@pytest.mark.parametrize("layout", ["transformer", "model2vec", "shared rows", "static module", "shards", "bfloat16"])
def test_hugging_face_tables_compose_words_from_pieces(tmp_path, layout):
    if layout == "transformer":
        tensors = {
            "bert.embeddings.position_embeddings.weight": -TABLE,
            "bert.embeddings.word_embeddings.weight": TABLE,
        }
        write_model(tmp_path, tensors)
    elif layout == "model2vec":
        write_model(tmp_path, {"embeddings": TABLE.astype(np.float16)})
    elif layout == "shared rows":
        tensors = {"embeddings": TABLE[::-1] / 2, "mapping": 6 - np.arange(7), "weights": np.full(7, 2.0)}
        write_model(tmp_path, tensors)
    elif layout == "static module":
        write_model(tmp_path / "0_StaticEmbedding", {"embedding.weight": TABLE})
    elif layout == "shards":
        write_model(tmp_path, {"model.embed_tokens.weight": TABLE}, "one.safetensors")
        shards = {"lm_head.weight": "two.safetensors", "model.embed_tokens.weight": "one.safetensors"}
        (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    else:
        write_model(tmp_path, {})
        header = json.dumps({"wte.weight": {"dtype": "BF16", "shape": [7, 4], "data_offsets": [0, 56]}}).encode()
        values = TABLE.view("<u2")[:, 1::2].tobytes()
        (tmp_path / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + values)
    vectors = load_vectors(str(tmp_path))
    assert vectors.vocabulary.spell() == ["the", "cat", "walk"]
    matrix, found = looked_up(vectors, "Cat walkings dog")
    assert found.tolist() == [True, True, False]
    np.testing.assert_allclose(matrix, [TABLE[3], TABLE[[5, 6, 4]].mean(axis=0), np.zeros(4)], rtol=1e-6)


@pytest.mark.parametrize("prepends", [True, False])
def test_a_tokeniser_that_marks_word_starts_yields_words(tmp_path, prepends):
    merges = [("▁", "t"), ("▁t", "h"), ("▁th", "e")]
    pieces = ["▁", "t", "h", "e", "▁t", "▁th", "▁the"]
    tokeniser = Tokenizer(models.BPE({piece: row for row, piece in enumerate(pieces)}, merges))
    steps = [normalizers.Prepend("▁")] * prepends + [normalizers.Replace(" ", "▁")]
    tokeniser.normalizer, tokeniser.decoder = normalizers.Sequence(steps), decoders.Replace("▁", " ")
    write_model(tmp_path, {"embeddings": TABLE})
    tokeniser.save(str(tmp_path / "tokenizer.json"))
    vectors = load_vectors(str(tmp_path))
    assert vectors.vocabulary.spell() == ["t", "th", "the"]
    np.testing.assert_allclose(looked_up(vectors, "the thee")[0], [TABLE[6], TABLE[[6, 3]].mean(axis=0)])


def test_runs_of_characters_and_ngrams_are_not_composed(tmp_path):
    write_model(tmp_path, {"embeddings": TABLE})
    vocabulary = learn_corpus(as_texts(["the cats"]), Features(2, chars=(3, 4)), distinct=True).vocabulary
    assert {"the cats", "cat"} <= set(vocabulary.spell())
    assert np.flatnonzero(load_vectors(str(tmp_path)).lookup(vocabulary)[1]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("tensors", "message"), [({"embeddings": TABLE[:5]}, "7 pieces"), ({"conv.weight": TABLE}, "no table of token")]
)
def test_an_unusable_model_is_refused(tmp_path, tensors, message):
    write_model(tmp_path, tensors)
    with pytest.raises(DataError, match=message):
        load_vectors(str(tmp_path))


def test_the_default_table_downloads_once_and_knows_what_words_mean(shared, tmp_path):
    script = (
        "import logging, numpy as np; logging.basicConfig(level='INFO');"
        "from shallows.text.vectors.loading import load_vectors;"
        "table = load_vectors('default'); words = table.vocabulary.spell();"
        "good, great, river = table.take(np.array([words.index(w) for w in ('good', 'great', 'river')]));"
        "print(good @ great > 2 * abs(good @ river))"
    )
    environment = os.environ | {"SHALLOWS_CACHE": str(tmp_path), "HF_HOME": str(tmp_path / "hub")}

    def run(offline):
        command = [sys.executable, "-c", script]
        return subprocess.run(command, env=environment | {"HF_HUB_OFFLINE": offline}, capture_output=True, text=True)

    try:
        urlopen(
            Request(hf_hub_url(hub.DEFAULT_ENCODER, "tokenizer.json", revision=hub.DEFAULT_REVISION), method="HEAD"),
            timeout=20,
        )
    except OSError:
        pytest.skip("Hugging Face cannot be reached")
    first, second = run("0"), run("1")
    assert first.stdout == second.stdout == "True\n"
    assert "Downloading" in first.stderr and "Downloading" not in second.stderr


def test_words_made_of_pieces_do_not_count_as_covered(tmp_path, caplog):
    write_model(tmp_path, {"embeddings": TABLE})
    corpus = learn_corpus(as_texts(["the cats walking walks"]), Features(), distinct=False)
    assert load_vectors(str(tmp_path)).lookup(corpus.vocabulary, corpus.frequencies)[1].all()
    assert "25.0%" in caplog.text and "other than English" in caplog.text
