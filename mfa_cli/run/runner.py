"""Tasks to results: from memory, from saved work, or from the workers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from rich.progress import Progress

from mfa_cli.core.task import Result, Task
from mfa_cli.run.messages import printable
from mfa_cli.run.saved import SavedWork
from mfa_cli.run.workers import WARNINGS, Workers

MEMORY = 50_000_000
"""Bytes of results kept for other analyses of the same run."""


@dataclass
class TaskRunner:
    seed: int
    workers: Workers
    saved: SavedWork | None = None
    progress: Progress | None = None
    computed: int = 0
    reused: int = 0
    warnings: dict[str, None] = field(default_factory=dict)
    """What the tasks have warned of, in order."""
    _memory: dict[str, Result] = field(default_factory=dict)
    _bytes: int = 0

    def map(self, tasks: Iterable[Task], description: str) -> Iterator[Result]:
        tasks = [replace(task, seed=(self.seed, *task.seed)) for task in tasks]
        keys = [task.key for task in tasks]
        known = [key in self._memory or bool(self.saved and self.saved.has(key)) for key in keys]
        fresh = self.workers.run([task for task, there in zip(tasks, known) if not there])
        bar = self.progress.add_task(printable(description), total=known.count(False)) if self.progress else None
        try:
            for task, key, there in zip(tasks, keys, known):
                result = (self._memory.get(key) or (self.saved and self.saved.load(key))) if there else None
                if result:
                    self.reused += key not in self._memory
                else:
                    result, seconds = next(self.workers.run([task]) if there else fresh)
                    self.computed += 1
                    if self.saved:
                        self.saved.save(key, result, seconds)
                    if self.progress and bar is not None:
                        self.progress.advance(bar)
                if key not in self._memory and self._bytes + (size := sum(a.nbytes for a in result.values())) < MEMORY:
                    self._memory[key], self._bytes = result, self._bytes + size
                self.warnings |= dict.fromkeys(result[WARNINGS].tolist())
                yield {name: array for name, array in result.items() if name != WARNINGS}
            next(fresh, None)
        finally:
            fresh.close()
            if self.progress and bar is not None:
                self.progress.remove_task(bar)
