"""A piece of work that can run on any worker, be saved, and give the same numbers wherever it runs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.digest import digest

Result = dict[str, Array]


@dataclass(frozen=True)
class Task:
    """A task calls `function(*args, rng)`.

    `seed` says what the task is, in terms that are the same on every machine: no computed float belongs in
    it. The key of saved work covers the arguments too.
    """

    function: Callable[..., Result]
    args: tuple[Any, ...]
    seed: tuple[Any, ...] = ()

    @property
    def key(self) -> str:
        return digest(self.function.__module__, self.function.__name__, self.args, self.seed)

    def __call__(self) -> Result:
        rng = np.random.default_rng(int(digest(self.seed), 16))
        result = self.function(*self.args, rng)
        return {name: np.asarray(value) for name, value in result.items()}


class Runner(Protocol):
    def map(self, tasks: Iterable[Task], description: str) -> Iterator[Result]:
        """Yield the results, in the order of the tasks."""
        ...


def chunks(total: int, size: int) -> list[tuple[int, int]]:
    """Cut range(total) into spans (start, stop) of at most `size`."""
    return [(start, min(start + size, total)) for start in range(0, total, size)]


def joined(results: Iterable[Result]) -> Result:
    """Join the results of successive chunks along their first axis."""
    parts = list(results)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
