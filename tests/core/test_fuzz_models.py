"""A damaged model gives a `ModelFileError` or answers. It never crashes, and raises nothing else."""

import json
import struct

import numpy as np
import pytest
from fuzzing import damaged_array, damaged_bytes, damaged_value, other_length, places_in, replaced, with_length
from safetensors import safe_open
from safetensors.numpy import save
from workload import DEEP, SAVED, fasttext_files

import shallows
from shallows.base.errors import ModelFileError
from shallows.fasttext.file_format import _pieces, parse_fasttext
from shallows.models import container
from shallows.models.model import form_of

TEXTS = ["", "rain and Café 中文 😀 unheard", "goal soup " * 100]
INPUTS = {"text": TEXTS, "pair": list(zip(TEXTS, TEXTS[::-1], strict=True)), "tokens": [text.split() for text in TEXTS]}
WORDS = [struct.pack("<i", number) for number in (0, 1, 2, 3, 99, 255, -1, -2, 2**31 - 1, -(2**31), 0x7F7FFFFF)]


def outcome(data):
    try:
        model = shallows.load(data)
    except ModelFileError:
        return "refused"
    inputs = INPUTS[form_of(model)]
    if model.columns and model.columns.text and model.columns.features:
        inputs = [dict.fromkeys(model.columns.fields, text) for text in [*TEXTS, "3.5"]]
    assert len(model.predict(inputs)) == len(inputs)
    if isinstance(inputs[1], str):
        model.predict(inputs[1])
    if model.labels:
        assert np.vstack(model.predict_proba(inputs)).shape[1] == len(model.labels)
    return "answered"


def opened(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["shallows"]), file.get_tensors()


@pytest.fixture(scope="module")
def saved():
    return [opened(path) for path in sorted(SAVED.glob("*.safetensors")) if not path.name.startswith(DEEP)]


def with_checksum(manifest, description, arrays):
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    manifest = manifest | {"model": description, "crc32": container._checksum(description, arrays)}
    return save(arrays, {"shallows": json.dumps(manifest)})


def damaged_parts(random, description, arrays):
    name, way = random.choice(sorted(arrays)), random.random()
    if way < 0.3:
        return description, arrays | {name: damaged_array(random, arrays[name])}
    if way < 0.45:
        old = random.choice(arrays[name].shape)
        new = other_length(random, old)
        return description, {name: with_length(array, old, new) for name, array in arrays.items()}
    places = [(place, value) for place, value in places_in(description) if "settings" not in place]
    place, value = random.choice(places)
    if way < 0.6:
        alike = [other for _, other in places if type(other) is type(value)]
        return replaced(description, place, random.choice(alike)), arrays
    return replaced(description, place, damaged_value(random, value)), arrays


def test_our_format_with_damage_that_the_checksum_does_not_show(fuzz, saved, monkeypatch):
    view = container._view
    monkeypatch.setattr(container, "_view", lambda *where: view(*where).copy())  # The sanitiser then guards each.
    assert {outcome(with_checksum(manifest, manifest["model"], arrays)) for manifest, arrays in saved} == {"answered"}

    def trial(random):
        manifest, arrays = random.choice(saved)
        return outcome(with_checksum(manifest, *damaged_parts(random, manifest["model"], arrays)))

    assert fuzz(trial, 1000) == {"refused", "answered"}


def test_our_format_with_a_damaged_header(fuzz):
    data = (SAVED / "records.safetensors").read_bytes()
    size = int.from_bytes(data[:8], "little")
    header, arrays = data[8 : 8 + size], data[8 + size :]

    def trial(random):
        if random.random() < 0.5:
            damaged = damaged_bytes(random, header, [b"[", b"{", b'"', b"-", b"9", b"null"])
        else:
            place, value = random.choice(list(places_in(entries := json.loads(header))))
            damaged = json.dumps(replaced(entries, place, damaged_value(random, value))).encode()
        damaged += b" " * (-len(damaged) % 8)
        return outcome(len(damaged).to_bytes(8, "little") + damaged + arrays)

    assert "refused" in fuzz(trial, 200)


def test_fasttexts_format(fuzz, tmp_path):
    files = [path.read_bytes() for path in fasttext_files(tmp_path)]
    starts = {data: np.cumsum([piece.nbytes for piece in _pieces(parse_fasttext(data, ""))]).tolist() for data in files}

    def trial(random):
        original = random.choice(files)
        if random.random() < 0.2:
            return outcome(damaged_bytes(random, original, WORDS))
        data = bytearray(original)
        for _ in range(random.randint(1, 3)):
            near_heading = random.choice(starts[original]) + random.randint(-24, 24)
            place = random.choice([4 * random.randint(1, 22), near_heading, random.randrange(len(data))])
            new = random.choice([random.choice(WORDS), random.randbytes(1)])
            data[place : place + len(new)] = new
        return outcome(data)

    assert fuzz(trial, 500) == {"refused", "answered"}
