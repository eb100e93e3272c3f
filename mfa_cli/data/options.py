"""This module declares the `data:` block of a spec."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from mfa_cli.core.design_options import ResponseNames
from mfa_cli.core.options import Name, Names, OpenRange, Options, Positive


class CodedColumn(Options):
    column: Name
    codes: dict[Name, Names] = {}
    """For counts, it gives each tree or category the code, or codes, that the file has for it."""


class ResponseOptions(CodedColumn):
    upper: Names = []
    """These codes stand for the upper (correct) response."""
    lower: Names = []
    options: ResponseNames = []
    """These are the responses as the file has them, in place of `upper` and `lower`. There may be any number."""
    correct: Name | None = None
    """This column holds the response that would have been correct."""


def _or_column_name(kind: type[CodedColumn]) -> BeforeValidator:
    """Let a column's name stand for a mapping that holds nothing else."""

    def spelled_out(value: Any) -> Any:
        return {"column": value} if isinstance(value, str | int | float) else value

    return BeforeValidator(spelled_out, json_schema_input_type=kind | Name | None)


class DataOptions(Options):
    file: str | Annotated[list[str], Field(min_length=1)]
    """It is a path, a pattern such as `raw/*.csv` or a list of them, relative to the spec."""
    sheet: Name | None = None
    """This sheet of a workbook holds the data."""
    header: list[Name] = []
    """It names the columns of a file that has no header."""
    participant: Names = []
    factors: Names = []
    missing: dict[Name, Names] = {}
    """It gives a column the codes that stand for no value, such as `{RT: 9999}`."""
    derive: dict[Name, Name] = {}
    """It defines new columns as expressions in the others."""
    where: Names = []
    """A row must meet these conditions to be kept."""
    columns: list[Name] | dict[Name, Name] | str | None = None
    """It names the columns of counts by position, by category, or by a pattern such as "{category}_{rate}"."""
    tree: Annotated[CodedColumn | None, _or_column_name(CodedColumn)] = None
    count: Name | None = None
    """For counts in long form, this column says how often each row's response was given."""
    response: Annotated[ResponseOptions | None, _or_column_name(ResponseOptions)] = None
    rt: Name | None = None
    rt_unit: Literal["s", "ms"] = "s"
    rt_range: OpenRange | None = None
    """It is in seconds. Trials outside are left out, and the likelihood and simulations are truncated to it."""
    deadline: Positive | None = None
    """It is in seconds. A trial without a time took longer than this."""
    missing_times: Literal["ignore"] | None = None
    """Leave out trials without a time, however many there are. That is right if they were lost at random."""
    choice: Name | None = None
    reward: Name | None = None
    block: Names = []
    recurring_blocks: Literal["restart", "resume"] | None = None
    """It says what learning does when an earlier value of `block` comes back."""
    arms: Names = []
    """These are the codes of the arms, in order."""

    @property
    def files(self) -> list[str]:
        return [self.file] if isinstance(self.file, str) else self.file
