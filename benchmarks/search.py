"""How often default fits fall short of a far longer search, on tasks of every speed."""

import time
import warnings
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.harness import BASE_RATES, CONFLICT, THRESHOLD, Rows, bound
from mfa_cli.core.design import Seen
from mfa_cli.inference.fit import THOROUGH_TOLERANCE, fit
from mfa_cli.models.faults import Inaccurate
from mfa_cli.models.model import Model
from mfa_cli.numerics.newton import ascend

COLUMNS = ("model", "data sets", "`fit`: short; worst; time", "`recovery`: short; worst; time", "r with the truth")
SHORT = 0.02
RANDOM_STARTS = 24
NEARBY_STARTS = 16
BATCH = 25
SIZES = (0.25, 0.5, 1, 2)
"""Each batch has its design's trials times one of these."""
GUESSES = {"contaminants": [0, 0.05]}
BANDIT = {"bandit": {"probabilities": [0.2, 0.8], "trials": 200}}


@dataclass(frozen=True)
class Case:
    name: str
    fitted: dict
    generating: dict
    """The ranges of the generating parameters, before times are stretched."""
    design: dict
    datasets: int


RATCLIFF = {"muc": [-5, 5], "b": [0.35, 0.9], "non_dec": [0.15, 0.4]}
DMC = {"muc": [2, 6], "b": [0.35, 0.8], "non_dec": [0.2, 0.4], "tau": [0.02, 0.15], "A": [0.02, 0.2]}
BY_CONDITION = {"muc": {"by": "Cond"}}
VARIABILITY = {"sd_muc": [0, 1.5], "range_non_dec": [0, 0.2]}
VARIABLE = {"type": "ratcliff", "parameters": BY_CONDITION | {name: {} for name in VARIABILITY}}
NON_DEC = {"non_dec": [0.15, 0.4]}
LBA = {"v": [0, 4], "A": [0.2, 1.5], "B": [0.3, 1.5]} | NON_DEC
RACING = {"v": [0.3, 4.5], "B": [0.7, 2]} | NON_DEC
LOGNORMAL = {"meanlog": [-1.5, 0.3], "sdlog": [0.3, 0.9]} | NON_DEC
COLLAPSING = {"type": "ratcliff", "parameters": {"b": "b0 * exp(-t / fall)", "b0": [0.2, 10], "fall": [0.1, 100]}}
COLLAPSE = {"muc": [0.5, 3], "b0": [0.6, 1.5], "fall": [0.5, 3]} | NON_DEC
CASES = [
    Case("Ratcliff", {"type": "ratcliff", "parameters": BY_CONDITION}, RATCLIFF | GUESSES, CONFLICT, 2000),
    Case("DMC", {"type": "dmc"}, DMC | GUESSES, CONFLICT, 500),
    Case("Ratcliff with variability", VARIABLE, RATCLIFF | VARIABILITY | GUESSES, CONFLICT, 200),
    Case("collapsing bounds", COLLAPSING, COLLAPSE | GUESSES, CONFLICT, 200),
    Case("LBA", {"type": "lba"}, LBA | GUESSES, CONFLICT, 500),
    Case("racing diffusion", {"type": "racing_diffusion"}, RACING | GUESSES, CONFLICT, 500),
    Case("log-normal race", {"type": "lognormal_race"}, LOGNORMAL | GUESSES, CONFLICT, 500),
    Case("Rescorla-Wagner", {"type": "rescorla_wagner"}, {"beta": [0, 10]}, BANDIT, 1000),
    Case("with a choice kernel", {"type": "rw_choice_kernel"}, {"beta": [0, 8], "beta_c": [0, 4]}, BANDIT, 1000),
    Case("two thresholds", THRESHOLD, {}, BASE_RATES, 1000),
    Case("ratings", {"type": "rating_sdt"}, {"mu": [-1, 3], "sigma": [0.5, 2]}, {"trials": 100}, 1000),
]


def rows() -> Rows:
    for case in CASES:
        yield row(case, np.random.default_rng(7))


def row(case: Case, rng: np.random.Generator) -> tuple[str, ...]:
    gaps = []
    seconds = np.zeros(2)
    pairs = []
    for _ in range(case.datasets // BATCH):
        model, data, truth = problems(case, rng)
        found = []
        for at, thorough in enumerate((True, False)):
            began = time.process_time()
            found.append(fit(model, data, rng, thorough))
            seconds[at] += time.process_time() - began
        reached = np.array([each.maxima.value for each in found])
        best = np.maximum(reached.max(axis=0), longer_search(model, data, truth, found[0].maxima.point, rng))
        gaps.append(best - reached)
        pairs.append([truth, found[0].x])
    cells = [
        f"{np.count_nonzero(own > SHORT)}; {own.max():.2g}; {1000 * spent / case.datasets:.2g} ms"
        for own, spent in zip(np.hstack(gaps), seconds)
    ]
    true, estimated = np.concatenate(pairs, axis=1).argsort(axis=1).argsort(axis=1)
    correlations = [np.corrcoef(a, b)[0, 1] for a, b in zip(true.T, estimated.T)]
    return case.name, f"{case.datasets:,}", *cells, f"{min(correlations):.2f} to {max(correlations):.2f}"


def problems(case: Case, rng: np.random.Generator):
    """Return a batch of data sets, the model as a spec with such data would have it, and the true parameters."""
    ranges = dict(case.generating)
    model = bound(case.fitted, case.design)
    if "contaminants" in ranges:
        ranges = stretched(ranges, 16 ** rng.random())
        if case.name == "Ratcliff":
            ranges["muc"] = [end * rng.uniform(0.1, 1) for end in ranges["muc"]]
    if case.name == "ratings":
        ranges |= {f"c{at}": [-1.5, 2.5] for at in range(1, 6)}
    own = case.fitted.get("parameters", {})
    stated = {name: _as_mapping(own.get(name)) | {"range": ends} for name, ends in ranges.items()}
    generator = bound(case.fitted | {"parameters": own | stated}, case.design)
    design = generator.design.with_trials(np.ceil(np.array(generator.design.trials) * rng.choice(SIZES)))
    x = generator.sample(BATCH, design, rng)
    data = generator.simulate(x, design, rng)
    if "contaminants" in ranges:
        window = {"contaminants": 0.02, "contaminant_max": max(5, float(np.ceil(np.nanmax(data.rt))))}
        model = bound(case.fitted | {"parameters": own | window}, case.design)
        data = replace(data, design=replace(data.design, seen=Seen()))
    return model.widened, data, x[:, [generator.space.names.index(name) for name in model.space.names]]


def _as_mapping(setting: dict | list | None) -> dict:
    return setting if isinstance(setting, dict) else {}


def stretched(ranges: dict, times: float) -> dict:
    """Return the ranges of a task whose decisions take so many times as long."""
    powers = {"muc": -0.5, "b": 0.5, "A": 0.5, "tau": 1, "non_dec": 0.5, "sd_muc": -0.5}
    powers |= {"v": -0.5, "B": 0.5, "b0": 0.5, "fall": 1}
    return {name: [end * times ** powers.get(name, 0) for end in ends] for name, ends in ranges.items()}


def longer_search(model: Model, data, truth, estimates, rng: np.random.Generator):
    """Climb to the end from the truth, from random points, and from points at every distance around the estimates."""
    region = model.space.region
    spread = region.spread(rng.random((len(data), RANDOM_STARTS, model.k)))
    distances = np.geomspace(0.01, 0.3, NEARBY_STARTS)[:, None] * region.usual_widths
    centres = np.where(np.arange(NEARBY_STARTS)[:, None] % 2, estimates[:, None], region.to_cube(truth[:, None]))
    nearby = np.clip(centres + distances * rng.standard_normal(centres.shape), 0, 1)
    starts = np.concatenate([region.to_cube(truth[:, None]), spread, nearby], axis=1)
    which = np.arange(len(data)).repeat(starts.shape[1])
    with warnings.catch_warnings(action="ignore", category=Inaccurate):
        ends = ascend(model.objective(data), starts.reshape(-1, 1, model.k), which, THOROUGH_TOLERANCE * 1000)
    return ends.value.reshape(len(data), -1).max(axis=1)
