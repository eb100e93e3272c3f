"""Faults of the `data:` block that show without its file."""

from mfa_cli.core.design import Design
from mfa_cli.core.errors import Faults
from mfa_cli.data.derive import expressions
from mfa_cli.data.options import DataOptions
from mfa_cli.data.spelling import Lookup, code_key

_OWN_KEYS = {
    "response times": ("rt", "response", "rt_unit", "rt_range", "missing_times"),
    "choices": ("choice", "reward", "block", "recurring_blocks", "arms"),
    "counts": ("columns", "tree", "response", "count"),
}
_REASONS = {"response times": "`rt` is given", "choices": "`choice` is given", "counts": "no `rt` or `choice` is given"}


def is_mdt(options: DataOptions) -> bool:
    return options.file.lower().endswith(".mdt")


def check_options(options: DataOptions, noun: str, design: Design) -> None:
    """`noun` names the kind of data."""
    faults = Faults()
    given = set(options.model_dump(exclude_defaults=True))
    for other, keys in _OWN_KEYS.items():
        for key in keys:
            if key in given and key not in _OWN_KEYS[noun] and (key, other) != ("response", "counts"):
                cause = f"`{key}` is for {other}, but these data are {noun}, as {_REASONS[noun]}"
                faults.add(cause, f"Remove it. The keys for {noun} are {', '.join(_OWN_KEYS[noun])}.", key)
    if is_mdt(options):
        for key in sorted(given & {"participant", "rt", "choice", *_OWN_KEYS["counts"]}):
            faults.add(f"an .mdt file holds data sets of counts, and takes no `{key}`", "Remove it.", key)
    elif noun == "counts":
        _check_counts(options, faults)
    if noun == "counts" and not design.trees:
        remedy = "Name `rt` and `response` for response times, or `choice` and `reward` for learning."
        faults.add("these data are counts, but no model has categories to count", remedy)
    if noun == "response times":
        _check_response_times(options, faults)
    if noun == "choices":
        _check_choices(options, faults)
    _check_roles(options, faults)
    with faults.under():
        expressions(options)
    faults.raise_any()


def _check_counts(options: DataOptions, faults: Faults) -> None:
    if options.response is None:
        for key in ("tree", "count"):
            if getattr(options, key) is not None:
                faults.add(f"`{key}` needs `response`", "Name the column that holds each row's category.", key)
    elif options.columns is not None:
        cause = "`columns` is for a column per category, and `response` for a row per category or trial"
        faults.add(cause, "Keep the one that fits the file.", "columns")
    elif options.response.upper or options.response.lower:
        remedy = "Add `rt` for response times. For counts, give only the column."
        faults.add("`upper` and `lower` are for response times", remedy, "response")


def _check_response_times(options: DataOptions, faults: Faults) -> None:
    if options.response is None:
        faults.add("`rt` needs `response`", "Add `response: {column: ..., upper: ..., lower: ...}`.", "rt")
    else:
        for code in options.response.lower:
            if Lookup(options.response.upper).all(code):
                faults.add(f"'{code}' is both `upper` and `lower`", "Keep it in one.", "response", "lower")
    if options.rt_range and options.rt_range[0] < 0:
        faults.add("a response time cannot be negative", "Start the range at 0 or above.", "rt_range")


def _check_choices(options: DataOptions, faults: Faults) -> None:
    if options.reward is None:
        faults.add("`choice` needs `reward`", "Name the column that holds what each choice paid.", "choice")
    if options.arms and len(set(map(code_key, options.arms))) < max(len(options.arms), 2):
        faults.add("`arms` needs two or more codes, all different", "List each arm once.", "arms")


def roles(options: DataOptions) -> list[tuple[str, str]]:
    """Each key that names a column, with that column."""
    named = [(key, name) for key in ("participant", "factors", "block") for name in getattr(options, key)]
    named += [(key, name) for key in ("tree", "count", "rt", "choice", "reward") if (name := getattr(options, key))]
    return named + ([("response", options.response.column)] if options.response else [])


def _check_roles(options: DataOptions, faults: Faults) -> None:
    """Columns that group rows may serve several keys. A measured column serves one."""
    seen: dict[str, list[str]] = {}
    for key, name in roles(options):
        for other in seen.setdefault(name, []):
            if key == other or not {key, other} <= {"participant", "factors", "block", "tree"}:
                cause = f"column '{name}' is already named under `{other}`"
                faults.add(cause, "Name another column, or copy this one with `derive`.", key)
        seen[name].append(key)
