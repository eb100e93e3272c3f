"""Tasks to results: from memory, from saved work, or from the workers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from rich.progress import Progress

from mfa_cli.core.task import Result, Task
from mfa_cli.run.messages import printable
from mfa_cli.run.provenance import PROVENANCE, Provenance, differing_file, local_key, saved_key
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
    versions: list[dict[str, str]] = field(default_factory=list)
    """The distinct package versions that the results were computed with."""
    late_files: dict[str, str] = field(default_factory=dict)
    """The digest, by path, of each file that a model first read in a task."""
    _memory: dict[str, Result] = field(default_factory=dict)
    _bytes: int = 0

    def map(self, tasks: Iterable[Task], description: str) -> Iterator[Result]:
        tasks = [replace(task, seed=(self.seed, *task.seed)) for task in tasks]
        keys = [saved_key(task) for task in tasks]
        known = [key in self._memory or self._is_saved(task, key) for task, key in zip(tasks, keys)]
        fresh = self.workers.run([task for task, there in zip(tasks, known) if not there])
        bar = self.progress.add_task(printable(description), total=known.count(False)) if self.progress else None
        try:
            for task, key, there in zip(tasks, keys, known):
                result = (self._memory.get(key) or self._load(task, key)) if there else None
                if result:
                    self.reused += key not in self._memory
                else:
                    result, seconds = next(self.workers.run([task]) if there else fresh)
                    self.computed += 1
                    self._keep(task, key, result, seconds)
                    if self.progress and bar is not None:
                        self.progress.advance(bar)
                if key not in self._memory and self._bytes + (size := sum(a.nbytes for a in result.values())) < MEMORY:
                    self._memory[key], self._bytes = result, self._bytes + size
                self._note(result)
                yield {name: array for name, array in result.items() if name not in (WARNINGS, PROVENANCE)}
            next(fresh, None)
        finally:
            fresh.close()
            if self.progress and bar is not None:
                self.progress.remove_task(bar)

    def _is_saved(self, task: Task, key: str) -> bool:
        return bool(self.saved and (self.saved.has(key) or self._load(task, key)))

    def _load(self, task: Task, key: str) -> Result | None:
        if not self.saved:
            return None
        result = self.saved.load(key) or self.saved.load(local_key(task, key))
        return result if result and not Provenance.of(result).changed_files() else None

    def _keep(self, task: Task, key: str, result: Result, seconds: float) -> None:
        provenance = Provenance.of(result)
        changed = provenance.changed_files()
        if changed:
            raise differing_file(changed[0])
        if self.saved:
            self.saved.save(local_key(task, key) if provenance.late_files else key, result, seconds)

    def _note(self, result: Result) -> None:
        self.warnings |= dict.fromkeys(result[WARNINGS].tolist())
        provenance = Provenance.of(result)
        self.late_files |= provenance.late_files
        if provenance.versions not in self.versions:
            self.versions.append(provenance.versions)
