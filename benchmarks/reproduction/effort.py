"""How much of the papers' protocols to run. Each effort has a cache of its own."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Effort:
    """With `whole_grids`, every search draws from its paper's whole grid, and trains for as long."""

    name: str
    whole_grids: bool
    repeats: int
    document_repeats: int
    deep_repeats: int
    folds: int
    draws: int
    tuned_draws: int
    deep_draws: int
    tuned_epochs: int
    deep_epochs: int
    lstm_units: int
    deep_rows: int | None = None
    subspace_rows: int | None = None
    file_rows: int | None = None


PAPERS = Effort(
    "papers", True, 5, 5, 3, 10, draws=8, tuned_draws=8, deep_draws=4, tuned_epochs=50, deep_epochs=50, lstm_units=300
)
BRIEF = Effort(
    "brief",
    False,
    3,
    2,
    1,
    10,
    draws=8,
    tuned_draws=2,
    deep_draws=1,
    tuned_epochs=8,
    deep_epochs=3,
    lstm_units=64,
    deep_rows=5000,
    subspace_rows=1500,
)
SMOKE = replace(
    BRIEF,
    name="smoke",
    repeats=1,
    document_repeats=1,
    folds=1,
    draws=1,
    tuned_draws=1,
    tuned_epochs=2,
    deep_epochs=1,
    lstm_units=8,
    subspace_rows=20,
    file_rows=150,
)
EFFORTS = {effort.name: effort for effort in (BRIEF, PAPERS, SMOKE)}
