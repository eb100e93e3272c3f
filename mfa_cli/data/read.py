"""Read the file that a `data:` block names."""

from collections.abc import Callable, Sequence
from pathlib import Path

from mfa_cli.core.design import Design
from mfa_cli.core.errors import Faults
from mfa_cli.core.observed import Observed
from mfa_cli.core.trials import Response
from mfa_cli.data.checks import check_options, is_mdt, roles
from mfa_cli.data.choices import read_choices
from mfa_cli.data.counts import read_long, read_wide
from mfa_cli.data.covariates import covariate_names
from mfa_cli.data.delimited import read_table
from mfa_cli.data.derive import expressions, keep_rows, prepare
from mfa_cli.data.mdt import read_mdt
from mfa_cli.data.options import DataOptions, ResponseOptions
from mfa_cli.data.response_times import read_response_times
from mfa_cli.data.source import load
from mfa_cli.data.spelling import header_key
from mfa_cli.data.wide import Pattern, expected_columns, find_blocks
from mfa_cli.responses.categorical import CATEGORICAL
from mfa_cli.responses.chosen import CHOSEN
from mfa_cli.responses.timed import TIMED

_MDT_KEYS = {"participant": ["participant"], "response": ResponseOptions(column="category"), "count": "count"}


def kind_of(options: DataOptions) -> Response:
    if options.rt is not None:
        return TIMED
    return CATEGORICAL if options.choice is None else CHOSEN


def read(
    options: DataOptions, folder: Path, design: Design, attributes: Sequence[str] = (), candidates: Sequence[str] = ()
) -> Observed:
    """Each participant's data, on one design: the given one, with the cells and the task that the file has.

    `folder` is the spec's. `attributes` are columns that must be constant within a participant.
    `candidates` are names in the models' expressions; those that are columns become covariates.
    Raises InputError, with keys relative to the `data:` block.
    """
    kind = kind_of(options)
    check_options(options, kind.noun, design)
    source = load(folder / options.file)
    if is_mdt(options):
        options = options.model_copy(update=_MDT_KEYS)
    wide = kind is CATEGORICAL and options.response is None
    named = [*(name for _, name in roles(options)), *attributes]
    if is_mdt(options):
        table = read_mdt(source, design.trees)
    else:
        table = read_table(source, _wanted(options, design, [*named, *candidates], wide))

    faults = Faults()
    with faults.under():
        derived = set(map(header_key, options.derive))
        table.require(name for name in named if header_key(name) not in derived)
    with faults.under():
        table = prepare(table, options)
        if kind is not TIMED:  # their reader tells conditions on the time from the others
            table = keep_rows(table, enumerate(expressions(options)[1]))
        if wide and faults.found:
            find_blocks(table, options, design)  # so that the missing columns are all named at once
    faults.raise_any()

    readers = {TIMED: read_response_times, CHOSEN: read_choices, CATEGORICAL: read_wide if wide else read_long}
    participants = readers[kind](table, options, design, attributes, covariate_names(table, options, candidates))
    return Observed(options.file, source.digest, participants, tuple(dict.fromkeys(table.warnings)))


def _wanted(options: DataOptions, design: Design, named: list[str], wide: bool) -> Callable[[str], bool]:
    """Whether the spec has a use for a column of this name."""
    derived, conditions = expressions(options)
    names = [*named, *options.missing, *(name for e in [*derived.values(), *conditions] for name in e.names)]
    keys = set(map(header_key, names + (expected_columns(options, design) if wide else [])))
    if not isinstance(options.columns, str):
        return lambda name: header_key(name) in keys
    pattern = Pattern(options.columns, design.trees, options.factors)
    return lambda name: header_key(name) in keys or pattern.match(name) is not None
