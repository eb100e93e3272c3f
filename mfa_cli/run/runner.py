"""Tasks to results: from memory, from saved work, or from the workers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from rich.progress import Progress

from mfa_cli.core.task import Result, Task
from mfa_cli.run.messages import printable
from mfa_cli.run.provenance import PROVENANCE, Provenance, differing_file, local_key, saved_key
from mfa_cli.run.saved import SavedWork
from mfa_cli.run.workers import WARNINGS, TimedResult, Workers

MEMORY = 50_000_000
"""So many bytes of results are kept for other analyses of the same run."""


@dataclass
class TaskRunner:
    seed: int
    workers: Workers
    saved: SavedWork | None = None
    progress: Progress | None = None
    computed: int = 0
    reused: int = 0
    warnings: dict[str, None] = field(default_factory=dict)
    """The keys are what the tasks have warned of, in order."""
    versions: list[dict[str, str]] = field(default_factory=list)
    """The results were computed with these distinct sets of package versions."""
    late_files: dict[str, str] = field(default_factory=dict)
    """This holds the digest, by path, of each file that a model first read in a task."""
    _memory: dict[str, Result] = field(default_factory=dict)
    _bytes: int = 0

    def map(self, tasks: Iterable[Task], description: str) -> Iterator[Result]:
        tasks = [replace(task, seed=(self.seed, *task.seed)) for task in tasks]
        keys = [saved_key(task) for task in tasks]
        known = [key in self._memory or self._is_saved(task, key) for task, key in zip(tasks, keys)]
        unknown = [task for task, is_known in zip(tasks, known) if not is_known]
        with self._bar(description, len(unknown)) as advance, closing(self.workers.run(unknown)) as fresh:
            for task, key, is_known in zip(tasks, keys, known):
                result = self._recall(task, key) if is_known else None
                if result is None:
                    # Saved work that proves damaged was not sent to the workers with the rest.
                    timed = next(self.workers.run([task]) if is_known else fresh)
                    result = self._accept(task, key, timed)
                    advance()
                self._remember(key, result)
                self._note(result)
                yield {name: array for name, array in result.items() if name not in (WARNINGS, PROVENANCE)}
            next(fresh, None)  # Closing it before its end would stop the workers.

    @contextmanager
    def _bar(self, description: str, total: int) -> Iterator[Callable[[], None]]:
        """Show a progress bar, and yield the function that advances it."""
        if not self.progress:
            yield lambda: None
            return
        bar = self.progress.add_task(printable(description), total=total)
        try:
            yield partial(self.progress.advance, bar)
        finally:
            self.progress.remove_task(bar)

    def _recall(self, task: Task, key: str) -> Result | None:
        if key in self._memory:
            return self._memory[key]
        result = self._load(task, key)
        if result:
            self.reused += 1
        return result

    def _remember(self, key: str, result: Result) -> None:
        size = sum(array.nbytes for array in result.values())
        if key not in self._memory and self._bytes + size < MEMORY:
            self._memory[key] = result
            self._bytes += size

    def _is_saved(self, task: Task, key: str) -> bool:
        return bool(self.saved and (self.saved.has(key) or self._load(task, key)))

    def _load(self, task: Task, key: str) -> Result | None:
        if not self.saved:
            return None
        result = self.saved.load(key) or self.saved.load(local_key(task, key))
        return result if result and not Provenance.of(result).changed_files() else None

    def _accept(self, task: Task, key: str, timed: TimedResult) -> Result:
        """Check a result that has just been computed, save it, and return it."""
        self.computed += 1
        provenance = Provenance.of(timed.result)
        changed = provenance.changed_files()
        if changed:
            raise differing_file(changed[0])
        if provenance.late_files:
            key = local_key(task, key)
        if self.saved:
            self.saved.save(key, timed.result, timed.seconds)
        return timed.result

    def _note(self, result: Result) -> None:
        self.warnings |= dict.fromkeys(result[WARNINGS].tolist())
        provenance = Provenance.of(result)
        self.late_files |= provenance.late_files
        if provenance.versions not in self.versions:
            self.versions.append(provenance.versions)
