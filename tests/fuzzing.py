"""Seeded damage to bytes, arrays and nested values. `random` is always a `random.Random`."""

import numpy as np

# A size between these would be honoured, with gigabytes.
NUMBERS = [0, 1, 2, 3, 7, 8, 9, 31, 32, 33, 64, 100, 255, 256, 1000, -1, -2, 2**62, 2**63 - 1, -(2**63), 2**64 - 1]
REALS = [0.0, -0.0, 1.0, -1.0, 0.5, 1e-45, 1e-30, 1e30, -1e30, 3e38, 1e308, np.inf, -np.inf, np.nan]
TYPES = ["?", "i1", "u1", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def damaged_bytes(random, data, pieces):
    """With a few stretches cut out, repeated or replaced, by noise or by one of the `pieces`."""
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 5])):
        start = random.randint(0, len(data))
        piece = random.choice([b"", random.randbytes(1), random.choice(pieces), data[start : start + 40]])
        data[start : start + random.choice([0, 1, len(piece), 30])] = piece * random.choice([1, 1, 1, 2, 70])
    return bytes(data)


def damaged_array(random, array):
    return random.choice([with_odd_values] * 4 + [_resized] * 2 + [_reshaped, _retyped])(random, array)


def with_odd_values(random, array):
    """Such as an id one past the last, or offsets out of order."""
    values = array.flatten()
    if not len(values):
        return array
    if array.dtype.kind == "f":
        odd = np.array(random.choice(REALS))
    else:
        near = [int(values.max()) + 1, int(random.choice(values)), len(values), 2**31 - 1, 2**31]
        odd = np.array(random.choice([*near, random.choice(NUMBERS)]) % 2**64, np.uint64)
    values[random.choice([0, -1, random.randrange(len(values)), slice(None)])] = odd.astype(array.dtype)
    return values.reshape(array.shape)


def with_length(array, old, new):
    """With every axis of one length given another. Done to all arrays at once, it keeps their shapes in step."""
    return np.resize(array, [new if length == old else length for length in array.shape])


def other_length(random, length):
    return random.choice([0, 1, max(length - 1, 0), length + 1, length // 2, 2 * length, random.randrange(40)])


def _resized(random, array):
    length = random.choice(array.shape or [0])
    return with_length(array, length, other_length(random, length))


def _reshaped(random, array):
    return random.choice([array.T, array.ravel(), array[None], array.ravel()[::-1], array.reshape(-1, 1)])


def _retyped(random, array):
    return array.astype(random.choice(TYPES))


def damaged_value(random, value):
    """Mostly of the same type, since that gets further."""
    if random.random() < 0.1:
        return random.choice([None, "", "text", [], {}, True, 1, 1.5, [1, 2], [[]]])
    match value:
        case np.ndarray():
            return damaged_array(random, value)
        case bool():
            return not value
        case int():
            return random.choice([value - 1, value + 1, 2 * value, random.choice(NUMBERS), random.choice(NUMBERS)])
        case float():
            return random.choice(REALS)
        case str() | bytes():
            return value[: random.randint(0, len(value))] * random.choice([1, 2, 100])
        case list() | tuple():
            items = random.choice([[], value[1:], value[:-1], value[::-1], [*value, *value[:1]]])
            return type(value)(items)
        case dict() if value:
            dropped = random.choice(list(value))
            return {name: item for name, item in value.items() if name != dropped}
    return random.choice(NUMBERS)


def places_in(value, place=()):
    """The keys that lead to each value inside lists, tuples and dicts. Of a long list, only to its first items."""
    keys = value if isinstance(value, dict) else range(min(len(value), 12)) if isinstance(value, list | tuple) else ()
    for key in keys:
        yield (*place, key), value[key]
        yield from places_in(value[key], (*place, key))


def replaced(value, place, new):
    if not place:
        return new
    copy = dict(value) if isinstance(value, dict) else list(value)
    copy[place[0]] = replaced(value[place[0]], place[1:], new)
    return type(value)(copy)
