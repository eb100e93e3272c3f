"""Models of a two-choice response and its time."""

from collections.abc import Mapping, Sequence
from math import inf, prod
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.covariates import Presentation
from mfa_cli.core.design import Design
from mfa_cli.core.task import chunks
from mfa_cli.core.trials import Summaries, Trials
from mfa_cli.models.contract import Family, by_stimulus, given_of
from mfa_cli.models.fallback import fallback
from mfa_cli.models.faults import bad_output, rows_of
from mfa_cli.models.kinds import contaminants
from mfa_cli.models.kinds.contaminants import Contaminants
from mfa_cli.models.kinds.time_quadrature import LONGEST, integration_rule
from mfa_cli.models.public import ResponseTimeModel
from mfa_cli.numerics.density import sample_log_density
from mfa_cli.parameters.parameter import Parameter, Values
from mfa_cli.responses.timed import TIMED, response_times

LEAST_MASS = 1e-4
"""Parameters that put less within `rt_range` are outside the model: there is only the mass's error to divide by."""
LEAST_INSIDE = 10
"""A simulated likelihood needs this many of its trials within `rt_range`."""
MOST_DRAWS = 2_000_000
CHECKED_DENSITIES = 16
MASS_TOLERANCE = 0.05
ROWS = 2000
"""So many densities are integrated at a time."""


class ResponseTimeFamily(Family, ResponseTimeModel):
    observes = TIMED
    dv_limits = ResponseTimeModel.dv_limits

    @fallback
    def simulate(self, p: Values, trials: int, rng: Rng) -> tuple[Array, Array]:
        """Invert the distribution function that the density gives."""
        times, masses = integration_rule(self, {name: np.full(1, v) for name, v in p.items()}, (0, inf), 256)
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
    def samples_expectations(self) -> bool:
        """A quadrature for each of many stimuli would cost far more than a simulation."""
        return self.has_covariates or not self.has_likelihood

    @property
    def _has_own_contaminants(self) -> bool:
        """Say whether the model declares a parameter of that name, and so mixes them in itself."""
        return "contaminants" in self.parameters

    def kind_defaults(self, design: Design) -> Mapping[str, Parameter]:
        return {} if self._has_own_contaminants else contaminants.defaults(design)

    def _split(self, p: Values) -> tuple[Values, Contaminants]:
        """Return the values that the model's own methods get, and the contaminants that are mixed in here."""
        return (p, Contaminants()) if self._has_own_contaminants else Contaminants.split(p)

    def cleaned_samples(self, cells: Sequence[Values], data: Trials) -> list[Trials]:
        return contaminants.trimmed(data) if any(self._split(cell)[1] for cell in cells) else [data]

    def dvs(self, p: Values, design: Design, cell: int) -> Mapping[str, Any]:
        return super().dvs(self._split(p)[0] if self.defines("predict") else p, design, cell)

    def _window_mass(self, values: Values, window: tuple[float, float]) -> Array:
        """Return the chance (D, V, 1 or n) that a time falls in the window."""
        own, mixture = self._split(values)
        shape = np.broadcast_shapes(*map(np.shape, values.values()))
        p = {name: np.broadcast_to(value, shape).reshape(shape[0], -1, 1) for name, value in own.items()}
        if self.defines("cdf"):
            rt = np.broadcast_to(np.repeat(np.minimum(window, LONGEST), 2), (shape[0], 1, 4))
            upper = np.broadcast_to([False, True, False, True], rt.shape)
            mass = self.cdf(p, rt, upper) @ np.array([-1.0, -1.0, 1.0, 1.0])
        else:
            flat = {name: value.ravel() for name, value in p.items()}
            parts = [{name: value[slice(*span)] for name, value in flat.items()} for span in chunks(prod(shape), ROWS)]
            mass = np.concatenate([integration_rule(self, part, window)[1].sum(axis=(1, 2)) for part in parts])
        return mixture.mixed_mass(mass.reshape(shape), window)

    def terms(self, cells: Sequence[Values], data: Trials, out: Array) -> None:
        for c, cell in enumerate(cells):
            values = by_stimulus(cell, data.design, out.shape[:2])
            rows: slice | Array = slice(None)
            present = ~np.isnan(data["rt"][:, c, 0])
            if not present.all():
                out[:, :, c] = 0
                if not present.any():
                    continue
                rows = np.flatnonzero(present)
                values = {name: value[rows] for name, value in values.items()}
            p, mixture = self._split(values)
            rt = data["rt"][rows, None, c]
            terms = mixture.mixed(self.log_density(p, rt, data["upper"][rows, None, c]), rt)
            if data.design.is_truncated:
                mass = self._window_mass(values, data.design.rt_range)
                terms = terms - np.where(mass > LEAST_MASS, np.log(mass), inf)
            out[rows, :, c] = terms

    def viable(self, cells: Sequence[Values], design: Design, count: int) -> Array:
        viable = np.ones(count, bool)
        if design.is_truncated and self.has_likelihood:
            for cell in cells:
                p = {name: value[:, None] for name, value in by_stimulus(cell, design, (count,)).items()}
                viable &= (self._window_mass(p, design.rt_range) > LEAST_MASS).all(axis=(1, 2))
        return viable

    def draw(self, cells: Sequence[Values], design: Design, datasets: int, rng: Rng) -> Trials:
        shape = (datasets, len(cells), max(row[0] for row in design.trials))
        rt = np.full(shape, np.nan)
        upper = np.zeros(shape, bool)
        stimuli = []
        for c, (cell, (trials,)) in enumerate(zip(cells, design.trials)):
            presentation = (
                design.stimuli.presentation(c, trials)
                if design.stimuli
                else Presentation(np.zeros(trials, int), np.arange(trials))
            )
            stimuli.append(presentation.stimulus)
            if not trials:
                continue
            used, place = np.unique(presentation.stimulus, return_inverse=True)
            values = by_stimulus(cell, design, (datasets,))
            rows = {name: value[:, used.clip(max=value.shape[1] - 1)].ravel() for name, value in values.items()}
            drawn = self.draw_rows(rows, int(presentation.repeat.max()) + 1, design.rt_range, rng)
            for whole, part in zip((rt, upper), drawn):
                whole[:, c, :trials] = part.reshape(datasets, len(used), -1)[:, place, presentation.repeat]
        return response_times(
            design, np.isfinite(rt).astype(float), rt, upper, given=given_of(design, datasets, stimuli)
        )

    def draw_rows(self, rows: Values, trials: int, window: tuple[float, float], rng: Rng) -> tuple[Array, Array]:
        """Return times and responses (R, trials) within the window, for values (R,)."""
        count = len(next(iter(rows.values())))
        rt, upper = zip(*(self.within(p, trials, window, rng) for p in rows_of(rows, count)))
        return np.array(rt), np.array(upper)

    def within(self, values: Values, trials: int, window: tuple[float, float], rng: Rng) -> tuple[Array, Array]:
        """Simulate, drawing again for the trials that fall outside the window."""
        p, mixture = self._split(values)
        times: list[Array] = []
        sides = []
        found = 0
        drawn = 0
        while found < trials:
            if drawn > max(trials, 100) * 3 / LEAST_MASS:
                raise bad_output("almost no response falls within `rt_range`; widen it, or narrow the ranges", p)
            size = min(max(trials, drawn), max(trials, MOST_DRAWS))
            rt, upper = mixture.mixed_trials(*_checked(self.simulate(p, size, rng), p, size), rng)
            kept = (window[0] <= rt) & (rt <= window[1])
            times.append(rt[kept])
            sides.append(upper[kept])
            found += len(times[-1])
            drawn += size
        return np.concatenate(times)[:trials], np.concatenate(sides)[:trials]

    def expected(self, cells: Sequence[Values], design: Design, datasets: int) -> Trials:
        if design.covariates:
            return super().expected(cells, design, datasets)
        return self._expected(cells, design, datasets, design.rt_range[1])

    def predicted_summaries(self, cells: Sequence[Values], data: Trials) -> Summaries:
        """Contaminants count up to the participant's slowest response, or they would swamp the mean and variance."""
        slowest = float(np.nanmax(data["rt"]))
        if not data.design.covariates:
            return self._expected(cells, data.design_of(0), 1, slowest).summaries()
        if not self._has_own_contaminants:
            cells = [{**cell, **self._split(cell)[1].ending_at(slowest)} for cell in cells]
        return self.expected(cells, data.design_of(0), 1).summaries()

    def _nodes(self, values: Values, design: Design, rows: int) -> tuple[Array, Array]:
        """Return times (R, n) and the mass (R, 2, n) of each response there, for one cell without contaminants."""
        p = self._split(values)[0]
        if self.has_likelihood:
            return integration_rule(self, p, design.rt_range)
        times = np.empty((rows, self.simulations))
        upper = np.empty(times.shape, bool)
        for row, one in enumerate(rows_of(p, rows)):
            rng = np.random.default_rng(self.seed)
            times[row], upper[row] = _checked(self.simulate(one, self.simulations, rng), one, self.simulations)
        inside = (design.rt_range[0] <= times) & (times <= design.rt_range[1])
        return times, np.stack([inside & ~upper, inside & upper], axis=1) / self.simulations

    def _expected(self, cells: Sequence[Values], design: Design, datasets: int, latest_contaminant: float) -> Trials:
        parts = []
        for cell in cells:
            values = {name: np.broadcast_to(value, datasets) for name, value in cell.items()}
            own = self._nodes(values, design, datasets)
            parts.append(self._split(values)[1].mixed_nodes(*own, (design.rt_range[0], latest_contaminant)))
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
        return response_times(design, weights, rt, upper)

    def check(self, cells: Sequence[Values], design: Design) -> None:
        """A user's density may lack some mass, as where a race can fail to end, but may not have too much."""
        if not (self.is_adopted and self.defines("log_density")):
            return
        own, _ = self._split(cells[0])
        columns = np.broadcast_arrays(*(np.atleast_1d(value) for value in own.values()))
        p = {name: column[:CHECKED_DENSITIES] for name, column in zip(own, columns)}
        _, masses = integration_rule(self, p, (0, inf))
        mass = np.nan_to_num(masses.sum(axis=(1, 2)), posinf=inf)
        if not abs(mass.max() - 1) < MASS_TOLERANCE:
            cause = f"exp(log_density) integrates to {mass.max():.3g} over both responses, not 1"
            raise bad_output(cause, rows_of(p, len(mass))[mass.argmax()])

    def simulated_terms(self, p: Values, design: Design, data: Trials, rng: Rng) -> Array:
        own, mixture = self._split(p)
        # A kernel would blur the edges of a sample that is cut to the window, so it gets the whole sample.
        times, upper = _checked(self.simulate(own, self.simulations, rng), own, self.simulations)
        low, high = design.rt_range
        mass = mixture.mixed_mass(np.mean((times >= low) & (times <= high)), design.rt_range)
        log_density = mixture.mixed(
            sample_log_density(times, upper, data["rt"][:, 0], data["upper"][:, 0]), data["rt"][:, 0]
        )
        return log_density - (np.log(mass) if mass * self.simulations >= LEAST_INSIDE else inf)


def _checked(result: Any, p: Values, trials: int) -> tuple[Array, Array]:
    if not isinstance(result, tuple | list) or [np.shape(part) for part in result] != [(trials,)] * 2:
        raise bad_output(f"simulate must return (rt, upper), two arrays of shape ({trials},)", p)
    rt = np.asarray(result[0], float)
    upper = np.asarray(result[1])
    if not (rt.min() > 0 and rt.max() < inf):
        lost = np.count_nonzero(~(np.isfinite(rt) & (rt > 0)))
        raise bad_output(f"simulate gave no response (NaN, or no positive time) on {lost} of {trials} trials", p)
    if upper.dtype != bool and not np.isin(upper, (0, 1)).all():
        raise bad_output("simulate gave a response that is neither true (1) nor false (0)", p)
    return rt, upper.astype(bool, copy=False)
