"""The tokeniser and the scans, on damaged bytes. Each array is an allocation of its own, for the sanitiser to guard."""

import csv
import io
import json
from itertools import pairwise

import numpy as np
from fuzzing import damaged_bytes

from shallows import core

WORDS = [*"a ÉßİΣ中😀한\u0301\u0323\u200d\ufdfa", "Word", "x" * 63, "it's", "1.5e3"]
BROKEN_UTF8 = [b"\x80", b"\xc3", b"\xe4\xb8", b"\xf0\x9f\x98", b"\xed\xa0\x80", b"\xf7\xbf\xbf\xbf", b"\xc0\x80", b"\0"]
CSV_MARKS = [b",", b"\t", b'"', b'""', b"\n", b"\r", b"\r\n", b" ", b"\0"]
JSON_MARKS = [*map(str.encode, '{}[]":,\\\n\r -.e0'), b"\\u", b"\\ud83d", b"\\ude00", b"null", b'"text":', b'{"a":']


def as_array(data):
    return np.frombuffer(data, np.uint8).copy()


def packed(texts):
    return as_array(b"".join(texts)), np.cumsum([0, *map(len, texts)], dtype=np.int64)


def padded(data):
    return as_array(data + bytes(core.SCAN_PADDING))


def some_text(random):
    return "".join(random.choices(WORDS, k=random.choice([0, 1, 3, 10, 40])))


def tokens_of(texts):
    token_bytes, starts, hashes, offsets = core.tokenise(packed(texts))
    spellings = [token_bytes[start:stop].tobytes() for start, stop in pairwise(starts)]
    tokens = list(zip(spellings, hashes.tolist(), strict=True))
    return [tokens[start:stop] for start, stop in pairwise(offsets)]


def test_any_bytes_give_the_same_tokens_alone_and_together(fuzz):
    pieces = [*BROKEN_UTF8, *map(str.encode, WORDS)]

    def trial(random):
        texts = [damaged_bytes(random, some_text(random).encode(), pieces) for _ in range(random.randint(1, 5))]
        assert tokens_of(texts) == [tokens_of([text])[0] for text in texts]
        lengths = [random.choice([(0, 0), (1, 1), (2, 5), (1, core.LONGEST_NGRAM)]) for _ in range(2)]
        features = random.randint(0, 4), *lengths
        _, counts, _, extents, token_bytes = core.entry_keys(packed(texts), features, True, True)
        assert counts.sum() == len(core.entry_keys(packed(texts), features, False, False)[0])
        core.spell_entries(extents, token_bytes)
        assert len(core.text_keys(packed(texts))) == len(core.read_numbers(packed(texts))) == len(texts)
        assert len(core.shingles(packed(texts))[1]) == len(texts) + 1

    fuzz(trial, 300)


def test_the_csv_records_that_the_scan_accepts_are_those_of_pythons_parser(fuzz):
    def trial(random):
        delimiter, width, file = random.choice(",\t;"), random.randint(1, 4), io.StringIO()
        quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONE])
        rows = [[some_text(random) + random.choice(["", "", '"', "\n", ","]) for _ in range(width)] for _ in range(4)]
        csv.writer(file, delimiter=delimiter).writerows(rows)
        data = damaged_bytes(random, file.getvalue().encode(), CSV_MARKS) + b"\n"
        cells, ends, lines = padded(data), np.empty(len(data) + 1, np.int64), np.empty(len(data), np.int64)
        marks = ord(delimiter), core.NO_QUOTE if quoting == csv.QUOTE_NONE else ord('"')
        count, size, _, _ = core.split_cells(padded(data), *marks, width, as_array(b"label"), cells, ends, lines)
        found = [cells[start:stop].tobytes().decode("latin-1") for start, stop in pairwise(ends[: count * width + 1])]
        accepted = io.StringIO(data[:size].decode("latin-1"), newline="")
        records = [row for row in csv.reader(accepted, delimiter=delimiter, quoting=quoting, strict=True) if row]
        assert records == [found[start : start + width] for start in range(0, len(found), width)]
        return count > 0

    assert fuzz(trial, 1000) == {True, False}


def test_the_json_lines_that_the_scan_accepts_are_read_as_pythons_parser_reads_them(fuzz):
    paths = packed([b"", b".text", b".meta", b".meta.score"])

    def some_line(random):
        record = {"id": [1, -0.5e-7, True, None, {}], "text": some_text(random) + '"\n', "meta": {"score": 2}}
        line = json.dumps(record, ensure_ascii=random.random() < 0.5).encode()
        return damaged_bytes(random, line, JSON_MARKS) if random.random() < 0.8 else line

    def trial(random):
        # The stream has checked the encoding before the scan sees it.
        lines = b"\n".join(some_line(random) for _ in range(3)).decode(errors="replace").encode().split(b"\n")
        data = b"".join(line + b"\n" for line in lines)
        starts = np.cumsum([0, *(len(line) + 1 for line in lines)], dtype=np.int64)[:-1].copy()
        notes, contents = np.empty((len(lines), 4, 5), np.int64), padded(data)
        closes = core.find_fields(padded(data), starts, paths, notes.ravel(), contents)
        for row in np.flatnonzero(closes >= 0):
            record, (start, stop, text_start, text_stop, _) = json.loads(lines[row]), notes[row, 1]
            assert data[closes[row]] == ord("}")
            assert (start >= 0) == ("text" in record)
            if isinstance(text := record.get("text"), str):
                assert json.loads(data[start:stop]) == contents[text_start:text_stop].tobytes().decode() == text
        return bool((closes >= 0).any())

    assert fuzz(trial, 1000) == {True, False}
