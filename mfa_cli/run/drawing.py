"""Drawing a run's figures, on the local workers where that is faster."""

from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor

from mfa_cli.core.output import Figure, Section
from mfa_cli.run.workers import Workers

SECONDS_PER_PANEL = 0.12
ImageFiles = dict[str, bytes]
"""These are the contents of one figure's files, by suffix."""


class Drawing:
    """Workers start to draw at once, so the caller can do other work before it asks for the images."""

    def __init__(self, sections: Sequence[Section], workers: Workers) -> None:
        self._figures = [figure for section in sections for figure in section.figures if figure.panels]
        self._largest_first = sorted(self._figures, key=lambda figure: -len(figure.panels))
        # The largest figure takes its time wherever it is drawn, so only that of the others can be saved.
        other_panels = sum(len(figure.panels) for figure in self._largest_first[1:])
        self._drawn: Iterator[ImageFiles]
        if workers.gain_locally(other_panels * SECONDS_PER_PANEL):
            self._drawn = workers.start(_render, self._largest_first)
        else:
            self._drawn = map(_render, self._largest_first)

    def images(self) -> dict[str, ImageFiles]:
        """Wait for the figures, and return their files by the figure's name."""
        try:
            drawn = list(self._drawn)
        except BrokenExecutor:
            drawn = [_render(figure) for figure in self._largest_first]
        by_name = {figure.name: files for figure, files in zip(self._largest_first, drawn)}
        return {figure.name: by_name[figure.name] for figure in self._figures}


def _render(figure: Figure) -> ImageFiles:
    """Draw a figure. Matplotlib is slow to import, so only a process that draws imports it."""
    from mfa_cli.report.figures import render

    return render(figure)
