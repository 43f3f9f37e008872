"""How much a file may hold. Each limit is far above real use, and stops a broken file from exhausting memory."""

from shallows.base.errors import DataError

LONGEST_LINE = 128 << 20  # Bytes in a line, and characters in a quoted field.
LARGEST_JSON_DOCUMENT = 1 << 30  # Characters. Unlike JSON Lines, a document is parsed whole.
DEEPEST_JSON = 64
MOST_COLUMNS = 20_000
MOST_LABELS = 50_000
ALWAYS_UNPACKED = 256 << 20
MOST_EXPANSION = 500


def require_plausible_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MOST_EXPANSION * packed):
        raise DataError(
            f"{name}: it unpacks to over {MOST_EXPANSION} times its size, which is past the limit. "
            "If that is right, save it without compression."
        )


def require_few_columns(name: str, count: int) -> None:
    if count > MOST_COLUMNS:
        raise DataError(f"{name}: there are {count:,} columns, past the limit of {MOST_COLUMNS:,}. Drop unused ones.")
