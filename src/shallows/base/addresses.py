"""Paths and URIs, and keeping their credentials out of whatever is printed or saved."""

import os
import re

StrPath = str | os.PathLike[str]

# What stands before @ may hold slashes, so only a port tells `host:9000/a@b` apart. A bucket has none.
_SCHEME = r"(?P<scheme>(?:(?P<store>s3|gc?s)|[a-z][a-z0-9+.-]+):{slashes})"
_CREDENTIALS = r"(?P<credentials>[^/:@{ends}]*:(?(store)|(?!\d+/))[^@{ends}]*@(?:[^/@{ends}]*@)*)?"
# Not `urlsplit`: in a pattern, ? and # belong to the path.
_REST = r"(?P<host>[^/?{ends}]*)(?P<path>[^\0{ends}]*?)(?P<query>\?\w+=[^\0{ends}]*?)?"
_PARTS = _SCHEME + _CREDENTIALS + _REST

# Left for `re` to compile on first use, which opening a model never needs.
_URI = "(?i)" + _PARTS.format(slashes="//", ends="")
# `Path` leaves one slash of the two, and on Windows turns it round.
_SLASHES = f"(?://?|{re.escape(os.sep)})"
# A word of a sentence.
_MENTION = rf"(?i)\b{_PARTS.format(slashes=_SLASHES, ends=' ')}(?=['\"]?[.,:)]*(?:\s|$))"
_PUBLIC = r"\g<scheme>\g<host>\g<path>"


def parts_of_uri(name: str) -> re.Match[str] | None:
    """With the groups scheme, credentials, host, path and query."""
    return re.fullmatch(_URI, name)


def without_secrets(name: StrPath) -> str:
    """A path or URI for messages. Credentials stand before the host, or in the query."""
    uri = parts_of_uri(os.fspath(name))
    return uri.expand(_PUBLIC) if uri else redacted(os.fspath(name))


def redacted(message: str) -> str:
    return re.sub(_MENTION, _PUBLIC, message)


def is_uri(name: StrPath) -> bool:
    return re.match(_MENTION, os.fspath(name)) is not None
