import csv

import pytest
from support import topics

import shallows

QUICK = {"models": "majority,bow,nbsvm,ensemble", "trials": 1, "vectors": None, "threads": 1}


@pytest.fixture(scope="session")
def write_csv():
    def write(path, **columns):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
        return path

    return write


@pytest.fixture(scope="session")
def read_csv():
    def read(path):
        with path.open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture(scope="session")
def compare():
    return lambda data, **arguments: shallows.compare(data, **QUICK | arguments)


@pytest.fixture(scope="session")
def files(tmp_path_factory, write_csv):
    """A folder with train.csv and test.csv, a tenth of whose labels are random."""
    folder = tmp_path_factory.mktemp("noisy")
    for seed, (name, rows) in enumerate({"train": 300, "test": 120}.items()):
        texts, labels = topics(rows, seed=seed, noise=0.1)
        write_csv(folder / f"{name}.csv", text=texts, label=labels)
    return folder


@pytest.fixture(scope="session")
def board(files, compare):
    return compare(files / "train.csv", test=files / "test.csv")
