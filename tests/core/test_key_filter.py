import numpy as np
import pytest

from shallows import core
from shallows.models.key_filter import KeyFilter
from shallows.text.conversion import as_texts

STEP, SALT, LOW = 0x9E3779B97F4A7C15, 0xE7037ED1A0B428DB, (1 << 64) - 1


def mix(left, right):
    return left * right >> 64 ^ left * right & LOW


def test_the_key_of_a_text_follows_its_formula():
    texts = ["", " ", "My Card", "my\tcard\r\n", "mycards", "12345678", "[@Z`", "Café 中文", "long text " * 30]
    expected = []
    for text in texts:
        kept, key = b"".join(text.encode().lower().split()), STEP
        for start in range(0, len(kept), 8):
            key = mix(key ^ int.from_bytes(kept[start : start + 8], "little"), SALT)
        expected.append(key)
    block = as_texts(["skipped", *texts]).slice(1, len(texts) + 1)
    assert core.text_keys(block.packed).tolist() == expected
    assert len(set(expected)) == len(texts) - 2


def test_the_bits_follow_their_formula():
    keys = np.random.default_rng(0).integers(1 << 64, size=100, dtype=np.uint64)
    made = KeyFilter.of(keys, 8)
    expected = np.zeros(100, np.uint8)
    for scrambled in (mix(key + probe * STEP & LOW, SALT) for key in keys.tolist() for probe in range(made.probes)):
        expected[(scrambled >> 32) * 100 >> 32] |= 1 << (scrambled & 7)
    np.testing.assert_array_equal(made.bits, expected)


@pytest.mark.parametrize("bits_per_key", [4, 8])
def test_it_misses_no_key_and_knows_how_often_it_errs(bits_per_key):
    own, others = np.random.default_rng(0).integers(1 << 64, size=(2, 50_000), dtype=np.uint64)
    made = KeyFilter.of(own, bits_per_key)
    assert made.has(own).all()
    assert made.has(others).mean() == pytest.approx(made.false_rate, rel=0.1)
    assert made.counts(own[:3], np.array([0, 0, 3])).tolist() == [0, 3]
