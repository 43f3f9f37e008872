import json
import pickle
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import topics

from shallows.base.errors import OutputError
from shallows.data.values import as_examples
from shallows.models.recipes import as_recipe
from shallows.selection import comparing as comparison
from shallows.text import spilled, spilled_corpus
from shallows.text.conversion import as_texts
from shallows.text.corpus import learn_corpus
from shallows.text.features import Features
from shallows.text.spilled import SpilledTexts, collect_texts
from shallows.training import fit_model
from shallows.training.bags import dual
from shallows.training.run import Run


@pytest.fixture(autouse=True)
def tiny_limits(monkeypatch):
    monkeypatch.setattr(spilled, "SPILL_BYTES", 5000)
    monkeypatch.setattr(spilled, "_RESIDENT_BYTES", 3000)
    monkeypatch.setattr(spilled_corpus, "_BLOCK_ENTRIES", 200)
    monkeypatch.setattr(spilled_corpus, "_BLOCKS_IN_BATCH", 9)


def on_disk(texts):
    collected = collect_texts(as_texts(texts).blocks(700))
    assert isinstance(collected, SpilledTexts)
    return collected


def spill(texts, min_count=1, threads=1):
    return spilled_corpus.spill_corpus(on_disk(texts), Features(2), min_count, None, threads, lambda: None)


def contents(corpus, batches):
    """Each text's entries and counts, by row."""
    names, found = np.array(corpus.vocabulary.spell()), []
    for batch in batches:
        for place in batch.order:
            ids, counts, _ = batch.entries.take(np.array([place]))
            found.append(
                (place if batch.rows is None else batch.rows[place], dict(zip(names[ids], counts, strict=True)))
            )
    return sorted(found, key=lambda item: item[0])


def test_spilled_texts_read_like_any_others():
    texts = [*topics(400)[0], "", "é中"]
    held = on_disk(texts)
    assert [text for block in held.blocks(500) for text in block.array.to_pylist()] == texts
    assert pickle.loads(pickle.dumps(held)).array.to_pylist() == texts
    for rows in ([], [401, 3, 3, 400], range(0, 402, 2), range(401, 0, -1)):
        assert held.take(np.array(rows, np.int64)).array.to_pylist() == [texts[row] for row in rows]
    assert isinstance(held.take(np.arange(300)), SpilledTexts)
    assert not isinstance(held.take(np.arange(10)), SpilledTexts)


@pytest.mark.parametrize("min_count", [1, 4])
def test_an_epoch_from_disk_has_exactly_what_memory_has(min_count):
    texts = [*topics(600)[0], ""]
    ours, plain = (
        spill(texts, min_count),
        learn_corpus(as_texts(texts), Features(2), distinct=True, min_count=min_count),
    )
    expected = contents(plain, plain.batches())
    assert len(list(ours.batches())) > 3
    assert contents(ours, ours.batches()) == contents(ours, ours.shuffled(np.random.default_rng(0))) == expected


def test_a_full_vocabulary_stops_growing_and_keeps_counting(monkeypatch):
    monkeypatch.setattr(spilled_corpus, "MOST_ENTRIES", 1500)
    texts = [f"{'early' if row < 2400 else 'late'} always w{row}" for row in range(3000)]
    corpus = spill(texts)
    frequencies = dict(zip(corpus.vocabulary.spell(), corpus.frequencies, strict=True))
    assert 1500 <= len(frequencies) < 1700
    assert (frequencies["always"], frequencies["early"], frequencies["late"]) == (3000, 2400, 600)
    assert spill(texts, threads=3).vocabulary.spell() == corpus.vocabulary.spell()


@pytest.mark.parametrize("preset", ["quick", "bow", "nbsvm", "fasttext"])
def test_a_file_sorted_by_label_trains_as_well_as_in_memory(preset):
    texts, labels = zip(*sorted(zip(*topics(1500, noise=0.1), strict=True), key=lambda row: row[1]), strict=True)
    examples, held = as_examples(list(texts), list(labels)), topics(200, seed=1)[0]
    recipe = as_recipe(preset).replace(ngrams=1)
    models = [fit_model(recipe, replace(examples, inputs=on_disk(list(texts))), Run(threads=n)) for n in (1, 3)]
    assert models[0].to_bytes() == models[1].to_bytes()
    difference = models[0].predict_proba(held) - fit_model(recipe, examples, Run()).predict_proba(held)
    assert np.abs(difference).mean() < 0.04


def test_each_batch_of_a_sorted_file_has_most_of_many_labels():
    labels = np.repeat(np.arange(60), 50)
    examples = as_examples([f"w{label} and some more" for label in labels], labels)
    spilled_examples = replace(examples, inputs=on_disk(examples.inputs.array.to_pylist()))
    batches = list(dual.bag_corpus(as_recipe("quick"), spilled_examples, Run()).shuffled(np.random.default_rng(0)))
    assert len(batches) > 5 and np.median([len(set(labels[batch.rows])) for batch in batches]) > 50


@pytest.mark.skipif(sys.platform == "win32", reason="Windows trims mapped pages when it sees fit")
def test_reading_blocks_hands_their_memory_back(monkeypatch):
    monkeypatch.setattr(spilled, "_RESIDENT_BYTES", 1 << 20)
    texts, process = collect_texts([as_texts(["x" * 1000] * 1000)] * 100), psutil.Process()
    before, peak = process.memory_info().rss, 0
    for block in texts.blocks():
        assert block.data[block.offsets[0] : block.offsets[-1]].min() == ord("x")
        peak = max(peak, process.memory_info().rss)
    assert peak - before < 30e6


def test_an_unusable_temporary_folder_is_explained(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(OutputError, match="TMPDIR"):
        on_disk(topics(400)[0])


def test_the_commands_spill_a_large_file_and_compare_searches_a_sample(cli, monkeypatch):
    rows = [json.dumps({"text": text, "label": label}) for text, label in zip(*topics(2000), strict=True)]
    Path("large.jsonl").write_text("\n".join(rows))
    sizes = []

    def noting(texts, *settings):
        sizes.append(len(texts))
        return spilled_corpus.spill_corpus(texts, *settings)

    monkeypatch.setattr(dual, "spill_corpus", noting)
    monkeypatch.setattr(comparison, "_MOST_SEARCHED_TOKENS", 1)
    assert cli("train", "large.jsonl", "--out", "model.safetensors").code == 0
    assert sizes == [2000]
    assert cli("compare", "large.jsonl", "--models", "bow", "--trials", 1, "--out-dir", "out").code == 0
    results = json.loads(Path("out/results.json").read_text())
    assert "sample of 1,000 rows" in " ".join(results["notes"])
    assert sizes[-1] > 1500 and results["models"][0]["test"] == 1
