"""Every function of the core is called as the library calls it, but with damaged arguments. None may crash."""

import sys
from collections import defaultdict
from functools import partial

import numpy as np
import pytest
import workload
from fuzzing import damaged_value, other_length, places_in, replaced, with_length

from shallows import core

FUNCTIONS = {name: value for name, value in vars(core).items() if callable(value) and not name.startswith("_")}
del FUNCTIONS["shortcut"]  # It replaces a method of every model, and takes no array.
REFUSALS = TypeError, ValueError, OverflowError, BufferError, MemoryError
NAMES = ["count", "presence", "log", "none", "mean", "root", "unit", "variety", "symmetric", "absolute", "signed"]
NAMES += ["softmax", "logistic", "hinge", "squared-hinge", "squared-error", "listed", "stepped", "tree"]
NAMES += ["one-label", "many-labels", "number"]


class Call(tuple):
    """A function's name, then its arguments. Whatever the core built for them appears as the `Call` that built it."""


def mapped(value, change):
    """With `change` applied to everything inside, innermost first."""
    if isinstance(value, list | tuple):
        kind = type(value) if isinstance(value, list | Call) else tuple
        value = kind(mapped(item, change) for item in value)
    return change(value)


def made(call):
    def make(value):
        if isinstance(value, Call):
            return FUNCTIONS[value[0]](*value[1:])
        return value.copy() if isinstance(value, np.ndarray) and value.flags.c_contiguous else value

    return mapped(call, make)


class Recorder:
    def __init__(self):
        self.calls, self._origins = defaultdict(list), {}

    def call(self, name, *arguments):
        call = mapped(Call((name, *arguments)), self._noted)
        result = FUNCTIONS[name](*arguments)
        self.calls[name].append(call)
        if type(result).__name__ == "PyCapsule":
            self._origins[id(result)] = call, result  # Held, so that its id stays its own.
        return result

    def _noted(self, value):
        if id(value) in self._origins:
            return self._origins[id(value)][0]
        return value.copy() if isinstance(value, np.ndarray) else value


def call_the_rest():
    """The functions that the workload does not reach."""
    texts, floats = workload.TEXTS[:5], partial(np.ones, dtype=np.float32)
    shingles = core.shingles(texts)
    core.add_keys(key_filter := (np.zeros(64, np.uint8), 3), core.text_keys(texts))
    core.count_found(key_filter, shingles)
    core.join_sets(np.int64([0, 1, 3]), np.int64([1, 2, 4]), 6, 3)
    core.spell_entries(*core.entry_keys(texts, (2, (2, 3), (3, 4)), True, True)[3:])
    core.deal_sets((np.int64([0, 1, 0]), np.ones(3), np.ones(3)), np.zeros((2, 2)))
    core.tokenise(texts)
    core.margins(floats((3, 4)))
    core.softmax(floats((3, 4)), np.empty((3, 4)))
    core.likeliest(floats((3, 4)))
    core.familiarities(floats(3), floats((3, 4)))
    core.decode_rows(np.ones((3, 9), np.int8), floats(3), np.uint32([0, 2, 4]), 2, floats((3, 9)))
    core.hash_word(b"word")
    cells = ["a, b", "3.5", None]
    core.tag_keys(cells, core.read_numbers(cells))
    core.feature_entries((core.index_keys(np.uint64([1]), np.zeros(16, np.uint32)), np.arange(3.0), floats(2)), cells)
    sentences = np.int64([0, 1, 5]), np.int64([0, 1, 2, 1, 0]), floats(2)
    core.chain_gradient(floats((5, 3)), sentences, floats((4, 4)), floats((5, 3)), floats((4, 4)))
    data = np.frombuffer(b'{"a":"b","c":[1]}\n"x",y\n' + bytes(core.SCAN_PADDING), np.uint8)
    core.find_fields(data, np.int64([0, 18]), ["", ".a"], np.zeros(20, np.int64), data.copy())
    core.split_cells(data[18:], ord(","), ord('"'), 2, b"name", data.copy(), *np.zeros((2, 8), np.int64))


def is_valid(call):
    """An index is rebuilt without the keys that were added to it later, which a few calls depend on."""
    try:
        made(call)
    except ValueError:
        return False
    return True


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    recorder = Recorder()
    with pytest.MonkeyPatch.context() as patch:
        for name in FUNCTIONS:
            patch.setattr(core, name, partial(recorder.call, name))
        list(workload.results(tmp_path_factory.mktemp("workload")))
        call_the_rest()
    return {name: list(filter(is_valid, own[:: len(own) // 40 + 1])) for name, own in recorder.calls.items()}


def damaged(random, call):
    places = [(place, value) for place, value in places_in(call) if not is_function_name(value)]
    place, value = random.choice(places)
    if isinstance(value, np.ndarray) and value.ndim and random.random() < 0.3:
        old = random.choice(value.shape)
        new = other_length(random, old)
        return mapped(call, lambda item: with_length(item, old, new) if isinstance(item, np.ndarray) else item)
    if isinstance(value, str) and value in NAMES:
        return replaced(call, place, random.choice(NAMES))
    if isinstance(value, Call) or random.random() < 0.1:
        return replaced(call, place, random.choice(places)[1])
    return replaced(call, place, damaged_value(random, value))


def is_function_name(value):
    return isinstance(value, str) and value in FUNCTIONS


def test_every_function_has_a_call_to_start_from(calls):
    assert [name for name in FUNCTIONS if not calls.get(name)] == [], "Add each to `call_the_rest`."


def test_damaged_arguments_are_refused_or_used(fuzz, calls):
    names = sorted(name for name in calls if calls[name])

    def trial(random):
        call = random.choice(calls[random.choice(names)])
        for _ in range(random.choice([1, 1, 2, 3])):
            call = damaged(random, call)
        try:
            made(call)
        except REFUSALS:
            return "refused"
        return "used"

    assert fuzz(trial, 10_000) == {"refused", "used"}


def test_a_refused_call_lets_go_of_its_arguments():
    texts, table = ["a text", 3], np.zeros((2, 2), np.float32)
    before = sys.getrefcount(texts[0]), sys.getrefcount(table)
    with pytest.raises(TypeError):
        core.tokenise(texts)
    with pytest.raises(ValueError, match="fit"):
        core.multiply(table, table, table[:1])
    assert (sys.getrefcount(texts[0]), sys.getrefcount(table)) == before
