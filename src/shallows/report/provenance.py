"""Which columns and rows of each table a comparison used."""

from typing import Any

from shallows.data.examples import Examples
from shallows.report.findings import Findings


def data_used(findings: Findings) -> dict[str, dict[str, Any]]:
    """An entry for each table that was read. Rows held out from training have none of their own."""
    comparison = findings.comparison
    others = {"dev": comparison.held, "test": comparison.test}
    tables = {"train": comparison.train} | {
        role: rows for role, rows in others.items() if rows.provenance is not comparison.train.provenance
    }
    return {role: _used(rows) for role, rows in tables.items() if rows.provenance}


def _used(examples: Examples) -> dict[str, Any]:
    columns, provenance = examples.columns, examples.provenance
    assert columns is not None and provenance is not None
    roles = {"text": columns.text, "feature": columns.features, "label": columns.label}
    optional = {"group": columns.group, "time": columns.time, "weight": columns.weight, "id": provenance.id_column}
    used = {role: list(names) for role, names in roles.items() if names}
    used |= {role: [name] for role, name in optional.items() if name}
    return {
        "source": examples.source,
        "columns": used,
        "columns_left_out": [name for name in provenance.left_out if name != provenance.id_column],
        "rows_skipped": dict(provenance.skipped),
    }
