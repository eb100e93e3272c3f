"""The `data:` block of a spec."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from mfa_cli.core.options import Name, Names, OpenRange, Options


class ResponseOptions(Options):
    column: Name
    upper: Names = []
    """The code, or codes, of the upper (correct) response."""
    lower: Names = []


class DataOptions(Options):
    file: str
    """Relative to the spec."""
    participant: Names = []
    factors: Names = []
    missing: dict[Name, Names] = {}
    """By column, the codes that stand for no value, such as `{RT: 9999}`."""
    derive: dict[Name, Name] = {}
    """New columns, as expressions in the others."""
    where: Names = []
    """Conditions that a row must meet to be kept."""
    columns: list[Name] | dict[Name, Name] | str | None = None
    """Counts: columns by position, by category, or a pattern such as "{category}_{rate}"."""
    tree: Name | None = None
    count: Name | None = None
    """Counts in long form: how often each row's response was given."""
    response: Annotated[
        ResponseOptions | None,
        BeforeValidator(
            lambda v: {"column": v} if isinstance(v, str) else v, json_schema_input_type=ResponseOptions | str
        ),
    ] = None
    rt: Name | None = None
    rt_unit: Literal["s", "ms"] = "s"
    rt_range: OpenRange | None = None
    """In seconds. Trials outside are left out, and the likelihood and simulations are truncated to it."""
    missing_times: Literal["ignore"] | None = None
    """Leave out trials without a time, however many there are. That is right if they were lost at random."""
    choice: Name | None = None
    reward: Name | None = None
    block: Names = []
    recurring_blocks: Literal["restart", "resume"] | None = None
    """What learning does when an earlier value of `block` comes back."""
    arms: Names = []
    """The codes of the arms, in order."""
