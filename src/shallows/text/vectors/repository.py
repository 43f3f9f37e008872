"""A model on the Hugging Face Hub. Files are asked for by name: a mirror may serve them and refuse to list them."""

import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shallows.base.errors import DataError, OutputError
from shallows.base.files import write_file
from shallows.text.vectors.cache import cache_folder

# The models that a default names. Their owners could otherwise change every result.
PINNED = {
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
_NAME = re.compile(r"(?P<model>(\w[\w.-]*/)?\w[\w.-]*)(@\w[\w./-]*)?", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}")
_FILE_SUFFIXES = {".txt", ".vec", ".bin", ".ftz", ".w2v", ".gz", ".bz2", ".xz", ".zst", ".zip", ".safetensors"}


def is_name(source: str) -> bool:
    """Whether it reads as [owner/]name[@revision]. What is plainly a mistyped path is not sent to the Hub."""
    parts = _NAME.fullmatch(source)
    return parts is not None and Path(parts["model"]).suffix not in _FILE_SUFFIXES


class Repository:
    def __init__(self, source: str) -> None:
        self._source = source
        self._model, _, revision = source.partition("@")
        self._revision = revision or PINNED.get(self._model)

    def fetch(self, file: str) -> Path | None:
        """The cached copy of a file, or None if the model has no such file."""
        known, path = self._cached(file)
        if not (known and _COMMIT.fullmatch(self._revision or "")):  # A commit's files never change.
            try:
                path = self._download(file)
            except Exception as error:  # The client passes on the errors of whichever HTTP library it is built on.
                if not known:
                    reason = _reason(error)
                    raise DataError(f"{self._source}: cannot download it from Hugging Face: {reason}") from error
        if path:
            self._revision = path.parents[file.count("/")].name  # The commit, so that all files are of one version.
        return path

    def _cached(self, file: str) -> tuple[bool, Path | None]:
        """Whether the cache holds the file or knows that there is none, and the file."""
        from huggingface_hub import try_to_load_from_cache

        with suppress(ValueError):  # Asking for a malformed name gives its error.
            found = try_to_load_from_cache(self._model, file, revision=self._revision)
            if found is not None:
                return True, Path(found) if isinstance(found, str) else None
        return self._absence_note(file).exists(), None

    def _download(self, file: str) -> Path | None:
        from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_download, hf_hub_url

        try:
            # One brief request first, since a download tries a silent server again for minutes.
            url = hf_hub_url(self._model, file, revision=self._revision)
            get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        except errors.HfHubHTTPError as error:
            no_model = isinstance(error, errors.RepositoryNotFoundError | errors.RevisionNotFoundError)
            if no_model or _status(error) != 404:
                raise
            with suppress(OutputError):
                write_file(self._absence_note(file), b"")
            return None
        with _hub_silenced():
            return Path(hf_hub_download(self._model, file, revision=self._revision))

    def _absence_note(self, file: str) -> Path:
        """It lets a model that lacks an optional file open offline."""
        name = hashlib.sha256(f"{self._model}@{self._revision}/{file}".encode()).hexdigest()[:24]
        return cache_folder().with_name("absent") / name


def _status(error: Exception) -> int | None:
    """What the server answered, if any was reached."""
    return getattr(getattr(error, "response", None), "status_code", None)


def _reason(error: Exception) -> str:
    from huggingface_hub import constants, errors

    if isinstance(error, errors.GatedRepoError):
        return "it is gated. Accept its terms on its page, and set HF_TOKEN."
    if isinstance(error, errors.RevisionNotFoundError):
        return "it has no such revision. Check what follows the @."
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return "there is no such model, nor such a local path. Check the name; a private model needs HF_TOKEN."
    if status := _status(error):
        return f"the server answered {status}. Check the name and HF_TOKEN, or give a local folder."
    if constants.HF_HUB_OFFLINE:
        return "it is not cached, and HF_HUB_OFFLINE is set. Run once online, or give a local folder."
    if isinstance(error, OSError) and error.errno:
        return f"{error!s:.200}. Check the free space."
    return f"the Hub cannot be reached ({error!s:.200}). Check the network, or give a local folder."


@contextmanager
def _hub_silenced() -> Iterator[None]:
    from huggingface_hub import utils

    logger, had_bars = logging.getLogger("huggingface_hub"), not utils.are_progress_bars_disabled()
    level = logger.level
    logger.setLevel(logging.ERROR)
    if had_bars:
        utils.disable_progress_bars()
    try:
        yield
    finally:
        logger.setLevel(level)
        if had_bars:
            utils.enable_progress_bars()
