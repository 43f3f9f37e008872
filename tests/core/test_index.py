import numpy as np
import pytest

from shallows import core
from shallows.text.vocabulary import look_up


@pytest.mark.parametrize("keys_in_a_bucket", [1, 3, 7.9])
@pytest.mark.parametrize("asked", [0, 1, 7, 8, 9, 64, 4095, 4096, 4097, 8192, 20_001])
def test_lists_of_keys_find_what_a_dictionary_would(keys_in_a_bucket, asked):
    random = np.random.default_rng(asked)
    known, unknown = random.integers(0, 2**64, (2, 2000), np.uint64)
    known[0] = 0  # The unused lanes of the last eight look like this key.
    buckets = int(len(known) / keys_in_a_bucket) + 1
    index = core.index_keys(known, np.zeros(buckets * core.BUCKET_WORDS, np.uint32))
    keys, counts = random.choice(np.append(known, unknown), asked), random.random(asked, np.float32)
    offsets = np.array([0, *np.sort(random.integers(0, asked + 1, 40)), asked])

    found = look_up(index, keys, offsets, counts)

    row_of = {key: row for row, key in enumerate(known.tolist())}
    has_row = np.array([key in row_of for key in keys.tolist()], np.bool_)
    assert found.ids.tolist() == [row_of[key] for key in keys[has_row].tolist()]
    assert found.values.tolist() == counts[has_row].tolist()
    assert found.offsets.tolist() == [has_row[:offset].sum() for offset in offsets]


@pytest.mark.parametrize("keys_in_a_bucket", [1, 7.9])
@pytest.mark.parametrize("count", [0, 1, 2047, 2048, 2049, 9000])
def test_keys_are_numbered_as_they_first_occur(keys_in_a_bucket, count):
    random = np.random.default_rng(count)
    keys = random.choice(random.integers(0, 2**64, 2 * count + 1, np.uint64), count)
    buckets = int(count / keys_in_a_bucket) + 1
    index = core.index_keys(keys[:0], np.zeros(buckets * core.BUCKET_WORDS, np.uint32))
    rows, row_keys = np.empty(count, np.uint32), np.empty(count, np.uint64)

    size = core.assign_rows(index, keys, rows, row_keys)

    row_of = {}
    assert rows.tolist() == [row_of.setdefault(key, len(row_of)) for key in keys.tolist()]
    assert row_keys[:size].tolist() == list(row_of)
