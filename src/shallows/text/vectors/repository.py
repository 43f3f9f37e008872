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
}
_NAME = re.compile(r"(?P<model>(\w[\w.-]*/)?\w[\w.-]*)(@\w[\w./-]*)?", re.ASCII)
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
        from huggingface_hub import hf_hub_download

        try:
            with _hub_silenced():
                path = Path(hf_hub_download(self._model, file, revision=self._revision))
        except Exception as error:  # The client passes on the errors of whichever HTTP library it is built on.
            if self._lacks(file, error):
                return None
            raise DataError(f"{self._source}: cannot download it from Hugging Face: {_reason(error)}") from error
        self._revision = path.parents[file.count("/")].name  # The commit, so that all files are of one version.
        return path

    def _lacks(self, file: str, error: Exception) -> bool:
        """The client remembers only the Hub's own "no such file". A mirror's is noted here, to work offline later."""
        from huggingface_hub import errors

        name = hashlib.sha256(f"{self._model}@{self._revision}/{file}".encode()).hexdigest()[:24]
        note = cache_folder().with_name("absent") / name
        if not isinstance(error, errors.LocalEntryNotFoundError):
            return isinstance(error, errors.EntryNotFoundError)
        if _status(error) != 404:
            return note.exists()
        with suppress(OutputError):
            write_file(note, b"")
        return True


def _status(error: Exception) -> int | None:
    """What the server answered, if any was reached."""
    response = getattr(error, "response", getattr(error.__cause__, "response", None))
    return getattr(response, "status_code", None)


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
    if isinstance(error, errors.LocalEntryNotFoundError):
        return "it is not cached, and the Hub cannot be reached. Check the network, or give a local folder."
    return f"{error!s:.200}. Check the network and the free space."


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
