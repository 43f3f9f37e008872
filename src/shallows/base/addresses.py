"""URIs, and keeping their credentials out of whatever is printed or saved."""

import os
import re

# What stands before @ may hold slashes, so only a port tells `host:9000/a@b` apart. A bucket has none.
_SCHEME = r"(?P<scheme>(?:(?P<store>s3|gc?s)|[a-z][a-z0-9+.-]+):{slashes})"
_CREDENTIALS = r"(?P<credentials>[^/:@{ends}]*:(?(store)|(?!\d+/))[^@{ends}]*@(?:[^/@{ends}]*@)*)?"
# Not `urlsplit`: in a pattern, ? and # belong to the path.
_REST = r"(?P<host>[^/?{ends}]*)(?P<path>[^\0{ends}]*?)(?P<query>\?\w+=[^\0{ends}]*?)?"
_PARTS = _SCHEME + _CREDENTIALS + _REST

URI = re.compile(_PARTS.format(slashes="//", ends=""), re.IGNORECASE)
# A word of a sentence. `Path` leaves one slash of the two.
_MENTION = re.compile(rf"\b{_PARTS.format(slashes='//?', ends=' ')}(?=['\"]?[.,:)]*(?:\s|$))", re.IGNORECASE)
_PUBLIC = r"\g<scheme>\g<host>\g<path>"


def without_secrets(name: str | os.PathLike[str]) -> str:
    """A path or URI for messages. Credentials stand before the host, or in the query."""
    uri = URI.fullmatch(os.fspath(name))
    return uri.expand(_PUBLIC) if uri else redacted(os.fspath(name))


def redacted(message: str) -> str:
    return _MENTION.sub(_PUBLIC, message)


def is_uri(name: str | os.PathLike[str]) -> bool:
    return _MENTION.match(os.fspath(name)) is not None
