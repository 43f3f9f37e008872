import unicodedata

import numpy as np
import pytest
import regex
from hypothesis import example, given
from hypothesis import strategies as st

from shallows.text.conversion import as_texts
from shallows.text.tokeniser import Tokeniser

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Yi}\p{Extended_Pictographic}"
# The table holds Unicode 14; a later Python may know more characters.
ASSIGNED_LONG_AGO = st.characters(exclude_categories=["Cs", "Cn"]).filter(
    lambda character: unicodedata.unidata_version == "14.0.0" or unicodedata.ucd_3_2_0.category(character) != "Cn"
)
AWKWARD = st.sampled_from([*"aZ9_ .'\n\x00éÉßİΣς中あが😀’\u0301\u0323\u200b\u200d\ufdfa한ำ", "word" * 9, " " * 70])
TEXTS = st.lists(st.one_of(ASSIGNED_LONG_AGO, AWKWARD), max_size=60).map("".join)


def reference_tokens(text):
    """The rules of docs/models.md in plain Python."""
    text = "".join(" " if c.isspace() or c == "\u200b" or unicodedata.category(c) == "Cc" else c for c in text)
    for _ in range(2):
        text = "".join(unicodedata.normalize("NFKD", c.casefold()) for c in text)
    text = regex.sub(r"\p{Default_Ignorable_Code_Point}", "", text).translate(str.maketrans("‘’“”‐", "''\"\"-"))
    tokens, open_to = [], None
    for character in unicodedata.normalize("NFD", text):
        category = unicodedata.category(character)[0]
        if character == " ":
            open_to = None
        elif category == "M" and open_to:
            tokens[-1] += character
        elif category != "M" and character != "_" and (category in "PS" or regex.match(f"[{UNSPACED}]", character)):
            tokens.append(character)
            open_to = None if character.isascii() else "marks"
        elif open_to == "letters":
            tokens[-1] += character
        else:
            tokens.append(character)
            open_to = "letters"
    return tokens


def tokens_of(*texts):
    return [text.split(" ")[:-1] for text in as_texts(list(texts)).normalised().array.to_pylist()]


def hashes_of(text):
    return as_texts([text]).tokens(Tokeniser()).hashes.tolist()


@given(st.lists(TEXTS, max_size=4))
@example(["x" * 64, "y" * 63 + "!", "z" * 200 + " é", "", "\ufdfa" * 40])
def test_tokens_match_the_reference(texts):
    assert tokens_of(*texts) == [reference_tokens(text) for text in texts]


@given(TEXTS)
def test_a_hash_depends_on_the_token_alone(text):
    tokens = reference_tokens(text)
    assert len(set(zip(tokens, hashes_of(text), strict=True))) == len(set(tokens)) == len(set(hashes_of(text)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t STOP, e_mail 3.5!", ["don", "'", "t", "stop", ",", "e_mail", "3", ".", "5", "!"]),
        ("好吃😀😀ok", ["好", "吃", "😀", "😀", "ok"]),
        ("Straße ΟΔΟΣ οδος ﬁn Ａ１", ["strasse", "οδοσ", "οδοσ", "fin", "a1"]),
        ("a\nb\r\nc\x1ad\u00a0e", ["a", "b", "c", "d", "e"]),
        ("half \ud83d pair", ["half", "pair"]),
    ],
)
def test_examples(text, expected):
    assert tokens_of(text) == [expected]


def test_canonically_equivalent_spellings_agree():
    assert hashes_of("Việt") == hashes_of("vie\u0302\u0323t") == hashes_of("viê\u0323t") != hashes_of("viet")


@given(st.binary(max_size=100))
def test_malformed_bytes_stay_in_bounds(data):
    tokens = Tokeniser().split(np.frombuffer(data, np.uint8), np.array([0, len(data)]))
    assert tokens.starts[-1] == len(tokens.token_bytes) and tokens.offsets[-1] == len(tokens.hashes)


@given(st.lists(TEXTS, min_size=1, max_size=4), st.integers(1900, 2100))
def test_texts_split_together_stay_apart(texts, filler):
    """Short texts share a buffer of about 2 KB, so these fall on each side of its end."""
    texts = ["w" * filler, *texts * 8]
    assert tokens_of(*texts) == [tokens_of(text)[0] for text in texts]
