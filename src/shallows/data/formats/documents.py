"""A folder of documents, with one subfolder for each class."""

from collections import Counter
from collections.abc import Iterator

from shallows.base.compression import reporting_damage
from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.data.cells import column_of, table_of
from shallows.data.content import HEAD_BYTES
from shallows.data.places import Place
from shallows.data.records import Records, Source, in_batches
from shallows.data.sources import spelt, visible_files
from shallows.data.streams import detect_encoding
from shallows.text.conversion import require_short


def read_folder(folder: Place, source: Source) -> Iterator[Records]:
    """Gives `text`, `label` and `file`. Files beside the subfolders are skipped; without any, there is no label."""
    files = {spelt(file.path[len(folder.path) + 1 :]): file for file in visible_files(folder)}
    classed = sorted((path for path in files if "/" in path), key=lambda path: path.split("/"))
    guessed: Counter[str] = Counter()
    documents = ((_text_of(files[path], source, guessed), path) for path in classed or files)
    for batch, numbers in in_batches(enumerate(documents, 1), lambda document: len(document[0])):
        texts, paths = zip(*batch, strict=True)
        labels = {"label": column_of([path.partition("/")[0] for path in paths])} if classed else {}
        yield Records(table_of({"text": column_of(texts), **labels, "file": column_of(paths)}), numbers)
    if guessed:
        found = f"{guessed.total():,} files are not UTF-8, so were read as {listed(guessed)}"
        log.warning(f"{source.name}: {found}. If that is wrong, pass --encoding.")


def _text_of(file: Place, source: Source, guessed: Counter[str]) -> str:
    with reporting_damage(file.name, None), file.open() as stream:
        require_short(stream.seek(0, 2), file.name)
        stream.seek(0)
        content = stream.read()
    encoding = source.options.encoding or detect_encoding(content[:HEAD_BYTES], file.name)
    if not source.options.encoding and not encoding.lower().startswith("utf"):
        guessed[encoding] += 1
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise DataError(f"{file.name}: the text is not valid {encoding}. Name its encoding with --encoding.") from error
