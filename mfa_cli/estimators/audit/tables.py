"""The tables of an audit: every check, the verdicts at a glance, and the findings."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf

from mfa_cli.core.output import Row, Table, sampled
from mfa_cli.core.precision import SEARCH_ERROR

COLUMNS = ("measure", "check", "model", "other", "varied", "verdict", "value", "other_value", "se", "finding")
WORST_FIRST = ("fails", "did not converge", "holds")
MOST_FINDINGS = 16
"""With more checks than this, only those that do not hold are shown."""


def tables(name: str, title: str, rows: Sequence[Row]) -> list[Table]:
    columns = {key: [row.get(key) for row in rows] for key in COLUMNS}
    errors = sampled("value", columns["se"], floor=SEARCH_ERROR / 4)
    errors |= {"other_value": errors["value"], "finding": inf}
    found = [Table(name, title, columns, role="data", errors=errors)]
    if rows:
        found.append(Table.from_rows(name, title, _at_a_glance(rows), role="view"))
    shown = [row for row in rows if len(rows) <= MOST_FINDINGS or row["verdict"] != "holds"]
    if shown:
        findings = [{key: row[key] for key in ("measure", "check", "verdict", "finding")} for row in shown]
        notes = (f"Every check, with its figures, is in {name}.csv.",)
        found.append(Table.from_rows(name, "Findings", findings, role="view", notes=notes))
    return found


def _at_a_glance(rows: Sequence[Row]) -> list[Row]:
    """Return a row for each measure, with the worst verdict of each kind of check."""
    verdicts = defaultdict(list)
    for row in rows:
        verdicts[row["measure"], row["check"]].append(row["verdict"])
    glance: dict[str, Row] = {}
    for (measure, check), own in verdicts.items():
        worst = min(own, key=WORST_FIRST.index)
        glance.setdefault(measure, {"measure": measure})[check] = f"{worst} ({own.count(worst)} of {len(own)})"
    return list(glance.values())
