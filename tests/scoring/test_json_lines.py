"""The kernel and the splice, against the json module."""

import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shallows.base.arrow import lists, numbers, strings
from shallows.base.errors import DataError
from shallows.base.schema import Schema
from shallows.data import streams
from shallows.data.content import open_content
from shallows.data.nesting import MISSING, field_at, set_field
from shallows.data.records import ReadOptions, Source
from shallows.scoring.batches import Changes
from shallows.scoring.json_lines import read_records
from shallows.scoring.json_objects import DOUBTFUL, JsonObjects
from shallows.scoring.json_text import json_text

texts = st.text() | st.text('ab "\\/\n\té😀\x00{}', max_size=90)
keys = st.sampled_from(["text", "tex", "texts", "", "é"]) | st.text(max_size=4)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys | st.just("new"), inner, max_size=3),
    max_leaves=6,
)


@st.composite
def json_lines(draw):
    fields = list((draw(st.dictionaries(keys, values, max_size=3)) | {"text": draw(texts)}).items())
    separators = draw(st.sampled_from([(",", ":"), (", ", ": "), ("\t, ", " :\r")]))
    line = json.dumps(dict(draw(st.permutations(fields))), ensure_ascii=draw(st.booleans()), separators=separators)
    return (draw(st.sampled_from(["", " "])) + line + draw(st.sampled_from(["", "\r", " \t"]))).encode()


def extract(line):
    objects, closes = JsonObjects.scan(line + b"\n", np.zeros(1, np.int64), ["text"])
    if not objects.has_string("text")[0]:
        return DOUBTFUL, b""
    return closes[0], objects.plain_cells("text")[0].as_buffer().to_pybytes()


def read(content, fields=("text",), tokenised=False):
    lines = streams.Lines("in.jsonl", 1, content.removesuffix(b"\n") + b"\n")
    return read_records(lines, Schema(fields), ("new",), tokenised=tokenised)


@given(json_lines())
def test_the_kernel_reads_every_ordinary_line(line):
    assert extract(line) == (line.rindex(b"}"), json.loads(line)["text"].encode())


def test_the_kernel_vouches_only_for_what_json_accepts():
    line = rb'{"a": [1, -0.5e+3, true, null, false, {}, [], {"text": 0}], '
    line += rb'"t\u0065xt": "x\n\u00e9\ud83d\ude00", "b":{"c":"d"}}'
    random, alphabet, vouched = np.random.default_rng(0), list(b'{}[],:"\\ \t\x0b0123-+.eEudD8afn\x00\x7f'), 0
    for _ in range(10_000):
        mutant = bytearray(line)
        for _ in range(random.integers(1, 3)):
            start = random.integers(len(mutant))
            mutant[start : start + random.integers(3)] = random.choice(alphabet, random.integers(2)).tolist()
        close, text = extract(bytes(mutant))
        if close >= 0:
            vouched += 1
            assert (close, text) == (mutant.rindex(b"}"), json.loads(mutant)["text"].encode())
    assert 1000 < vouched < 9000
    assert all(extract(line[:stop])[0] == DOUBTFUL for stop in range(1, len(line)))


@settings(max_examples=50)
@given(st.lists(json_lines(), min_size=1, max_size=4))
def test_the_splice_adds_a_field_and_changes_no_other_byte(lines):
    written = bytes(read(b"\n".join(lines)).json_lines(Changes({"new": numbers(np.arange(len(lines)) / 2)})))
    assert written == b"".join(b'%b,"new":%r}\n' % (line.rstrip()[:-1], n / 2) for n, line in enumerate(lines))


nests = st.recursive(
    st.sampled_from([None, 1.5, "é\n", '{"b": "held"}', [{"b": 1}], float("nan")]),
    lambda inner: st.dictionaries(st.sampled_from(["a", "b", "c", "a.b", "b.c"]), inner, max_size=3),
    max_leaves=5,
)
paths = st.lists(st.sampled_from(["a", "b", "c"]), min_size=1, max_size=3).map(".".join)


@settings(max_examples=300)
@given(st.lists(nests.filter(lambda value: isinstance(value, dict)), min_size=1, max_size=4), paths, st.booleans())
def test_nested_fields_are_found_and_chosen_as_by_the_full_parser(records, path, spaced):
    content = "".join(json.dumps(record).replace("{}", "{ }" if spaced else "{}") + "\n" for record in records)
    batch = read_records(streams.Lines("in", 1, content.encode()), Schema(("text",)), (), others=(path,))
    values = [None if (value := field_at(record, path)) is MISSING else value for record in records]
    expected = [{} for _ in records]
    for record, value in zip(expected, values, strict=True):
        set_field(record, path, value)
    # Without a text every line goes to the full parser, so the kernel is asked directly too.
    scanned, _ = JsonObjects.scan(content.encode(), streams.Lines("in", 1, content.encode()).bounds[:-1], [path])
    plain = scanned.take(np.flatnonzero(scanned.plain))
    found = [json.loads(text) for text in plain.written(path).to_pylist()]
    assert json.dumps(found) == json.dumps([values[row] for row in np.flatnonzero(scanned.plain)])
    written = bytes(batch.json_lines(Changes({"new": strings(["x"] * len(records))}, only=(path,))))
    assert [json.dumps(json.loads(line)) for line in written.splitlines()] == [
        json.dumps(record | {"new": "x"}) for record in expected
    ]


@settings(max_examples=300)
@given(st.lists(nests, min_size=1, max_size=4), st.lists(paths | st.just(""), min_size=1, max_size=3, unique=True))
def test_nested_answers_go_where_the_full_parser_would_put_them(parts, parents):
    records = [{"text": "t"} | (part if isinstance(part, dict) else {"a": part}) for part in parts]
    records = json.loads(json.dumps(records).replace('"a.b"', '"x"').replace('"b.c"', '"y"'))
    names = tuple(f"{parent}.new".lstrip(".") for parent in parents)
    content = "".join(json.dumps(record).replace("{}", "{ }") + "\n" for record in records)
    batch = read_records(streams.Lines("in", 1, content.encode()), Schema(("text",)), names)
    written = bytes(batch.json_lines(Changes({name: strings([name] * len(records)) for name in names})))
    for record, line in zip(records, written.splitlines(), strict=True):
        for name in names:
            set_field(record, name, name)
        assert json.dumps(json.loads(line), sort_keys=True) == json.dumps(record, sort_keys=True)


def test_nested_texts_and_answers_stay_with_the_kernel():
    lines = streams.Lines("in", 1, b'{"m": { }, "doc": {"body": "a\\n", "n": 1.50}}\n{"doc.body": "b"}\n')
    batch = read_records(lines, Schema(("doc.body",)), ("m.q", "doc.q"))
    assert (batch.objects.plain.tolist(), batch.inputs.array.to_pylist()) == ([True, True], ["a\n", "b"])
    assert bytes(batch.json_lines(Changes(dict.fromkeys(("m.q", "doc.q"), numbers(np.ones(2)))))).splitlines() == [
        b'{"m": { "q":1.0}, "doc": {"body": "a\\n", "n": 1.50,"q":1.0}}',
        b'{"doc.body": "b","m":{"q":1.0},"doc":{"q":1.0}}',
    ]


def test_unusual_lines_go_to_the_full_parser_and_keep_their_order():
    lines = [
        b'{"text": "one", "x": NaN}',
        b'{"text": "two"}',
        b" ",
        b'{"text": null}',
        b'{"text": "no", "text": "three"}',
        b'{"text": "half \\ud83d"}',
        b'{"text": "deep", "x": ' + b"[" * 63 + b"]" * 63 + b"}",
        b'{"body": "none"}',
        b'{"text": 7}',
    ]
    batch = read(b"\xef\xbb\xbf" + b"\n".join(lines))
    assert batch.inputs.array.to_pylist() == ["one", "two", "", "three", "half  ", "deep", "", "7"]
    assert (batch.rejects, batch.textless) == ([], 1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "cut', "invalid JSON"),
        (b'{"text": "a"} {"text": "b"}', "invalid JSON"),
        (b'{"text": "a", "x": ' + b"[" * 200_000, "limit"),
        (b'["text"]', "not a JSON object"),
        (b'{"text": "a", "x": ' + b"[" * 64 + b"]" * 64 + b"}", "limit"),
        (b'{"text": [7]}', "not text"),
        (b'{"text": "a", "x": "\xff"}', "UTF-8"),
    ],
    ids=range(7),
)
def test_a_bad_line_is_rejected_with_its_number(line, cause):
    batch = read(b'{"text": "a"}\n\n' + line + b'\n{"text": "b"}\n')
    assert batch.inputs.array.to_pylist() == ["a", "b"]
    assert [(reject.line, cause in reject.error) for reject in batch.rejects] == [(3, True)]


def test_a_field_of_the_new_name_is_never_overwritten():
    with pytest.raises(DataError, match=r"line 2.*'new'.*--as"):
        read(b'{"text": "a", "x": {"new": 1}}\n{"text": "b", "n\\u0065w": 1}')


def test_pairs_and_tokens():
    pairs = read(b'{"a": "1", "b": "2"}\n{"a": "3"\n{"b": null, "a": "4"}\n{"b": "6", "a": "5"}', ("a", "b"))
    assert [side.array.to_pylist() for side in (pairs.inputs.first, pairs.inputs.second)] == [
        list("145"),
        ["2", "", "6"],
    ]
    sentences = read(b'{"t": ["a", "b c"]}\n\n{"t": "d e f"}', ("t",), tokenised=True).inputs
    assert (sentences.words.array.to_pylist(), sentences.bounds.tolist()) == (["a", "b c", "d", "e", "f"], [0, 2, 5])


@given(
    st.lists(st.binary(max_size=12).map(lambda line: line.translate(None, b"\r\n") + b"."), max_size=8), st.booleans()
)
def test_lines_survive_any_chunk_boundary(lines, last_newline):
    content = b"\n".join(lines) + b"\n" * (last_newline and bool(lines))
    source = Source("", ReadOptions("utf-8", format="jsonl"), content=io.BytesIO(content))
    with pytest.MonkeyPatch.context() as patch, open_content(source, lambda _: False) as opened:
        patch.setattr(streams, "BLOCK_BYTES", 5)
        found = [(run.first + n, run[n]) for run in streams.TextStream(opened).blocks() for n in range(len(run))]
    assert found == list(enumerate(lines, 1))


@given(st.lists(st.floats(allow_infinity=False)), st.lists(texts))
def test_columns_become_json(floats, labels):
    def parsed(column):
        return [json.loads(text) for text in json_text(column).to_pylist()]

    doubles = numbers(np.array(floats, float), ~np.isnan(floats))
    words = strings(labels)
    for column in (doubles, words):
        nested = lists(column, np.array([0, 0, 0, len(column)]), np.array([False, True, True]))
        assert (parsed(column), parsed(nested)) == (column.to_pylist(), nested.to_pylist())
