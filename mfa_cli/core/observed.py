"""A data file, once it has been read."""

from dataclasses import dataclass

from mfa_cli.core.trials import Trials


@dataclass(frozen=True)
class Participant:
    name: str
    data: Trials
    """A batch of one data set."""
    attributes: dict[str, str]
    """These are the columns that are constant within this participant and that an analysis pools by."""


@dataclass(frozen=True)
class Observed:
    file: str
    """It names the file, or the files in a few words."""
    digests: dict[str, str]
    """Each file, by its path from the spec's folder, has this SHA-256."""
    participants: tuple[Participant, ...]
    warnings: tuple[str, ...] = ()
    """What was left out, with counts."""
