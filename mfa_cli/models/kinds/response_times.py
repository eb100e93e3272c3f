"""Models of a two-choice response and its time."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data, Summaries
from mfa_cli.core.data.response_times import BINS, QUANTILES, ResponseTimes, contrasts, upper_is_correct
from mfa_cli.core.design import Design
from mfa_cli.core.output import Panel, Rule, Series
from mfa_cli.models.contract import STYLES, Family, Parameter, Values
from mfa_cli.models.faults import bad_output, rows_of
from mfa_cli.models.kinds import contaminants
from mfa_cli.models.kinds.contaminants import Contaminants
from mfa_cli.numerics.density import sample_log_density
from mfa_cli.numerics.quadrature import adapt_panels, gauss_nodes

LONGEST = 200.0
"""Seconds beyond which a density counts as 0 in summaries."""
LEAST_MASS = 1e-4
"""Parameters that put less within `rt_range` are outside the model: there is only the mass's error to divide by."""
LEAST_INSIDE = 10
"""A simulated likelihood needs this many of its trials within `rt_range`."""
MOST_DRAWS = 2_000_000


class ResponseTimeModel(Family):
    """Give `log_density`, `simulate` or both. Times are in seconds."""

    observes = ResponseTimes
    dv_limits: Mapping[str, tuple[float, float]] = {
        "accuracy": (0, 1), "mean_rt": (0, inf), "var_rt": (0, inf), "mean_rt_error": (0, inf),
    }  # fmt: skip

    def log_density(self, p: Values, rt: Array, upper: Array) -> Array:
        """ln of the joint density of response and time; -inf where that is impossible.

        Values are (D, V, 1): V parameter vectors for each of D data sets. `rt` and `upper` are (D, 1, n),
        and the result (D, V, n). Where `rt` is NaN the result is not used.
        """
        raise NotImplementedError

    def cdf(self, p: Values, rt: Array, upper: Array) -> Array:
        """P(this response, by this time), shaped as `log_density`. Optional: it speeds up `rt_range`."""
        raise NotImplementedError

    def earliest(self, p: Values) -> Any:
        """The time before which no response is possible."""
        return 0.0

    def simulate(self, p: Values, trials: int, rng: Rng) -> tuple[Array, Array]:
        """The time of each trial and whether its response is the upper one. Values are numbers."""
        times, masses = self._quadrature({name: np.full(1, v) for name, v in p.items()}, (0, inf), 256)
        side = rng.random(trials) * masses.sum() < masses[0, 1].sum()
        below = np.cumsum(masses[0], axis=1) - masses[0] / 2
        quantile = rng.random(trials)
        lower_rt, upper_rt = (np.interp(quantile * row[-1], row, times[0]) for row in below)
        return np.where(side, upper_rt, lower_rt), side

    @property
    def has_likelihood(self) -> bool:
        return self.defines("log_density")

    @property
    def has_simulator(self) -> bool:
        return self.defines("simulate") or self.has_likelihood

    @property
    def _has_own_contaminants(self) -> bool:
        """Whether the model declares a parameter of that name, and so mixes them in itself."""
        return "contaminants" in self.parameters

    def kind_defaults(self, design: Design) -> Mapping[str, Parameter]:
        return {} if self._has_own_contaminants else contaminants.defaults(design)

    def _split(self, p: Values) -> tuple[Values, Contaminants]:
        """Return the values that the model's own methods get, and the contaminants that are mixed in here."""
        return (p, Contaminants()) if self._has_own_contaminants else Contaminants.split(p)

    def cleaned_samples(self, cells: Sequence[Values], data: Data) -> list[Data]:
        assert isinstance(data, ResponseTimes)
        return contaminants.trimmed(data) if any(self._split(cell)[1] for cell in cells) else [data]

    def dvs(self, p: Values, design: Design, cell: int) -> Mapping[str, Any]:
        return super().dvs(self._split(p)[0] if self.defines("predict") else p, design, cell)

    def _quadrature(self, p: Values, window: tuple[float, float], panels: int = 80) -> tuple[Array, Array]:
        """Nodes (R, n) and the mass (R, 2, n) of the lower and upper response at each. Values are (R,)."""
        shaped = {name: value[:, None, None] for name, value in p.items()}

        def density(times: Array) -> Array:
            upper = np.broadcast_to(np.repeat([False, True], times.shape[1]), (len(times), 1, 2 * times.shape[1]))
            with np.errstate(all="ignore"):
                values = self.log_density(shaped, np.tile(times, 2)[:, None], upper)
            return np.exp(values).reshape(len(times), 2, -1)

        start = np.maximum(self.earliest(p), np.full_like(next(iter(p.values())), window[0], dtype=float))
        span = np.maximum(min(window[1], LONGEST) - start, 1e-9)
        edges = start[:, None] + span[:, None] * np.append(0, np.geomspace(5e-7, 1, 63))
        for count in (48, panels):
            # The rarer response gets a say beyond its share, since its density has a shape of its own.
            both = density(edges)
            edges = adapt_panels(edges, (both / (both.max(axis=2, keepdims=True) + 1e-300) ** 0.7).sum(axis=1), count)
        times, weights = gauss_nodes(edges, 4)
        return times, density(times) * weights[:, None]

    def _window_mass(self, values: Values, window: tuple[float, float]) -> Array:
        """Return the chance (D, V, 1) that a time falls in the window."""
        p, guesses = self._split(values)
        shape = next(iter(values.values())).shape
        if not self.defines("cdf"):
            flat = {name: value.ravel() for name, value in p.items()}
            return guesses.mixed_mass(self._quadrature(flat, window)[1].sum(axis=(1, 2)).reshape(shape), window)
        rt = np.broadcast_to(np.repeat(np.minimum(window, LONGEST), 2), (shape[0], 1, 4))
        upper = np.broadcast_to([False, True, False, True], rt.shape)
        return guesses.mixed_mass(self.cdf(p, rt, upper) @ np.array([[-1.0], [-1.0], [1.0], [1.0]]), window)

    def terms(self, cells: Sequence[Values], data: Data, out: Array) -> None:
        assert isinstance(data, ResponseTimes)
        for c, cell in enumerate(cells):
            values = {name: np.broadcast_to(value, out.shape[:2])[..., None] for name, value in cell.items()}
            p, guesses = self._split(values)
            rt = data.rt[:, None, c]
            out[:, :, c] = guesses.mixed(self.log_density(p, rt, data.upper[:, None, c]), rt)
            if data.design.rt_range != (0, inf):
                mass = self._window_mass(values, data.design.rt_range)
                out[:, :, c] -= np.where(mass > LEAST_MASS, np.log(mass), inf)

    def viable(self, cells: Sequence[Values], design: Design, count: int) -> Array:
        viable = np.ones(count, bool)
        for cell in cells if design.rt_range != (0, inf) and self.has_likelihood else ():
            p = {name: np.broadcast_to(value, count)[:, None, None] for name, value in cell.items()}
            viable &= self._window_mass(p, design.rt_range).ravel() > LEAST_MASS
        return viable

    def draw(self, cells: Sequence[Values], design: Design, datasets: int, rng: Rng) -> ResponseTimes:
        shape = (datasets, len(cells), max(row[0] for row in design.trials))
        rt, upper = np.full(shape, np.nan), np.zeros(shape, bool)
        for c, (cell, (trials,)) in enumerate(zip(cells, design.trials)):
            for d, p in enumerate(rows_of(cell, datasets) if trials else []):
                rt[d, c, :trials], upper[d, c, :trials] = self.within(p, trials, design.rt_range, rng)
        return ResponseTimes(design, np.isfinite(rt).astype(float), rt, upper)

    def within(self, values: Values, trials: int, window: tuple[float, float], rng: Rng) -> tuple[Array, Array]:
        """Simulate, drawing again for the trials that fall outside the window."""
        p, guesses = self._split(values)
        times: list[Array] = []
        sides, found, drawn = [], 0, 0
        while found < trials:
            if drawn > max(trials, 100) * 3 / LEAST_MASS:
                raise bad_output("almost no response falls within `rt_range`; widen it, or narrow the ranges", p)
            size = min(max(trials, drawn), max(trials, MOST_DRAWS))
            rt, upper = guesses.mixed_trials(*_checked(self.simulate(p, size, rng), p, size), rng)
            kept = (rt >= window[0]) & (rt <= window[1])
            if not drawn and kept.all():
                return rt, upper
            times.append(rt[kept])
            sides.append(upper[kept])
            found, drawn = found + len(times[-1]), drawn + size
        return np.concatenate(times)[:trials], np.concatenate(sides)[:trials]

    def expected(self, cells: Sequence[Values], design: Design, datasets: int) -> Data:
        return self._expected(cells, design, datasets, design.rt_range[1])

    def predicted_summaries(self, cells: Sequence[Values], data: Data) -> Summaries:
        """Contaminants count up to the participant's slowest response, or they would swamp the mean and variance."""
        assert isinstance(data, ResponseTimes)
        return self._expected(cells, data.design_of(0), 1, float(np.nanmax(data.rt))).summaries()

    def _nodes(self, values: Values, design: Design, rows: int) -> tuple[Array, Array]:
        """Return times (R, n) and the mass (R, 2, n) of each response there, for one cell without contaminants."""
        p = self._split(values)[0]
        if self.has_likelihood:
            return self._quadrature(p, design.rt_range)
        times = np.empty((rows, self.simulations))
        upper = np.empty(times.shape, bool)
        for row, one in enumerate(rows_of(p, rows)):
            rng = np.random.default_rng(self.seed)
            times[row], upper[row] = _checked(self.simulate(one, self.simulations, rng), one, self.simulations)
        inside = (design.rt_range[0] <= times) & (times <= design.rt_range[1])
        return times, np.stack([inside & ~upper, inside & upper], axis=1) / self.simulations

    def _expected(self, cells: Sequence[Values], design: Design, datasets: int, latest_guess: float) -> Data:
        parts = []
        for cell in cells:
            values = {name: np.broadcast_to(value, datasets) for name, value in cell.items()}
            own = self._nodes(values, design, datasets)
            parts.append(self._split(values)[1].mixed_nodes(*own, (design.rt_range[0], latest_guess)))
        width = max(times.shape[1] for times, _ in parts)
        rt = np.ones((datasets, len(cells), 2, width))
        masses = np.zeros(rt.shape)
        for c, (times, mass) in enumerate(parts):
            rt[:, c, :, : times.shape[1]] = times[:, None]
            masses[:, c, :, : times.shape[1]] = mass
        rt = rt.reshape(datasets, len(cells), -1)
        masses = masses.reshape(rt.shape)
        weights = masses / np.maximum(masses.sum(axis=2, keepdims=True), 1e-300) * np.array(design.trials)
        upper = np.broadcast_to(np.arange(rt.shape[2]) >= rt.shape[2] // 2, rt.shape)
        return ResponseTimes(design, weights, rt, upper)

    def check(self, cells: Sequence[Values], design: Design) -> None:
        """A user's density may lack some mass, as where a race can fail to end, but may not have too much."""
        if self.has_likelihood and not self.log_density.__module__.startswith("mfa_cli"):
            p = {
                name: np.broadcast_to(value, np.shape(value) or 1)[:16]
                for name, value in self._split(cells[0])[0].items()
            }
            p = dict(zip(p, np.broadcast_arrays(*p.values())))
            mass = np.nan_to_num(self._quadrature(p, (0, inf))[1].sum(axis=(1, 2)), posinf=inf)
            if not 0.95 < mass.max() < 1.05:
                cause = f"exp(log_density) integrates to {mass.max():.3g} over both responses, not 1"
                raise bad_output(cause, rows_of(p, len(mass))[mass.argmax()])

    def estimate(self, p: Values, design: Design, data: Data, rng: Rng) -> Array:
        assert isinstance(data, ResponseTimes)
        own, guesses = self._split(p)
        # A kernel would blur the edges of a sample that is cut to the window, so it gets the whole sample.
        times, upper = _checked(self.simulate(own, self.simulations, rng), own, self.simulations)
        low, high = design.rt_range
        mass = guesses.mixed_mass(np.mean((times >= low) & (times <= high)), design.rt_range)
        log_density = guesses.mixed(sample_log_density(times, upper, data.rt[:, 0], data.upper[:, 0]), data.rt[:, 0])
        return log_density - (np.log(mass) if mass * self.simulations >= LEAST_INSIDE else inf)

    def derived_dvs(self, data: Data) -> Mapping[str, Array]:
        assert isinstance(data, ResponseTimes)
        return data.moments()

    def default_dvs(self, names: Sequence[str], design: Design) -> Sequence[str]:
        return names if self.defines("predict") else ["accuracy", "mean_rt"]

    def panels(self, design: Design, observed: Summaries, predicted: Summaries) -> list[Panel]:
        names, levels = design.cell_names, [f"{100 * q:.0f}" for q in QUANTILES]
        quantiles, accuracy, deltas = [], [], []
        for values, style in zip((observed, predicted), STYLES):
            times = {cell: np.array([values[cell, f"q{q}"] for q in levels]) for cell in names}
            for cell in names:
                quantiles.append(Series(times[cell], QUANTILES, cell, style))
                by_speed = np.array([values[cell, f"caf{b + 1}"] for b in range(BINS)])
                accuracy.append(Series(range(BINS), by_speed, cell, style))
            for first, second in ((names[a], names[b]) for a, b in contrasts(design)):
                delta = np.array([values[f"{second} - {first}", f"delta{q}"] for q in levels])
                deltas.append(Series((times[first] + times[second]) / 2, delta, f"{second} - {first}", style))
        bins = [str(b + 1) for b in range(BINS)]
        kind, share = ("correct", "Accuracy") if upper_is_correct(design) else ("upper", "Share of upper responses")
        panels = [
            Panel(f"Quantiles of {kind} responses", "Response time (s)", "Probability", quantiles),
            Panel(f"{share} by speed", "Speed bin, fast to slow", share, accuracy, x_names=bins),
        ]
        if deltas:
            panels.append(Panel("Delta function", "Mean response time (s)", "Difference (s)", [*deltas, Rule("y")]))
        return panels


def _checked(result: Any, p: Values, trials: int) -> tuple[Array, Array]:
    if not isinstance(result, tuple | list) or [np.shape(part) for part in result] != [(trials,)] * 2:
        raise bad_output(f"simulate must return (rt, upper), two arrays of shape ({trials},)", p)
    rt, upper = np.asarray(result[0], float), np.asarray(result[1])
    if not (rt.min() > 0 and rt.max() < inf):
        lost = np.count_nonzero(~(np.isfinite(rt) & (rt > 0)))
        raise bad_output(f"simulate gave no response (NaN, or no positive time) on {lost} of {trials} trials", p)
    if upper.dtype != bool and not np.isin(upper, (0, 1)).all():
        raise bad_output("simulate gave a response that is neither true (1) nor false (0)", p)
    return rt, upper.astype(bool, copy=False)
