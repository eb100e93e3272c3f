"""Models of choices in a bandit task."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.errors import Fault
from mfa_cli.core.trials import Summaries, Trials
from mfa_cli.models.contract import Family, by_stimulus, given_of
from mfa_cli.models.fallback import fallback
from mfa_cli.models.faults import bad_output
from mfa_cli.models.learner import Walk
from mfa_cli.models.public import LearningModel
from mfa_cli.parameters.parameter import Values
from mfa_cli.responses.chosen import CHOSEN, choices

SUM_TOLERANCE = 1e-6


class LearningFamily(Family, LearningModel):
    """A learner, whose state a policy turns into choices, on the task that the design gives."""

    observes = CHOSEN
    seconds = 3e-7

    @fallback
    def score(self, p: Values, choice: Array, reward: Array, start: Array, arms: int) -> Array:
        data_sets, vectors = next(iter(p.values())).shape[:2]
        # Each parameter vector of each data set is a learner of its own.
        choice, reward, start = (np.repeat(array, vectors, axis=0) for array in (choice, reward, start))
        learners = np.arange(len(choice))
        chance = np.empty(choice.shape)
        walk = Walk(self, p, len(learners), arms)
        for trial, policy in self._policies(walk, start, arms):
            chance[:, trial] = policy[learners, choice[:, trial]]
            walk.learn(choice[:, trial], reward[:, trial])
        return np.log(chance).reshape(data_sets, vectors, -1)

    @fallback
    def choose(self, p: Values, payoffs: Array, start: Array, uniform: Array) -> Array:
        arms = payoffs.shape[2]
        learners = np.arange(len(uniform))
        choice = np.empty(uniform.shape, int)
        walk = Walk(self, p, len(learners), arms)
        for trial, policy in self._policies(walk, start, arms):
            cumulative = policy[:, :-1].cumsum(axis=1)
            choice[:, trial] = (uniform[:, trial, None] >= cumulative).sum(axis=1)
            walk.learn(choice[:, trial], payoffs[learners, trial, choice[:, trial]])
        return choice

    def arm_chances(self, p: Values, choice: Array, reward: Array, start: Array, arms: int) -> Array:
        """Return the chance of every arm on every trial, (D, n, arms), for values (D, 1) and data (D, n)."""
        if not self.defines("policy"):
            # A model that only scores gives the chance of the arm taken, which settles the other one of two.
            taken = np.exp(self.score(p, choice, reward, start, arms))[:, 0, :, None]
            return np.where(choice[..., None] == np.arange(arms), taken, 1 - taken if arms == 2 else np.nan)
        chances = np.empty((*choice.shape, arms))
        walk = Walk(self, p, len(choice), arms)
        for trial, policy in self._policies(walk, start, arms):
            chances[:, trial] = policy
            walk.learn(choice[:, trial], reward[:, trial])
        return chances

    def predicted_summaries(self, cells: Sequence[Values], data: Trials) -> Summaries:
        """Simulate the design's task. Without one, predict each trial from the participant's own history."""
        if data.design.bandit:
            return super().predicted_summaries(cells, data)
        chances = []
        for c, cell in enumerate(cells):
            # The values belong to the participant's stimuli, which end with the last choice that was made.
            p = _along_trials(cell, data.design, (1,), np.arange(data["choice"].shape[2]))
            history = data["choice"][:, c], data["reward"][:, c], data["start"][:, c]
            chances.append(
                self.arm_chances({name: value[:, None] for name, value in p.items()}, *history, data.design.arms)
            )
        return CHOSEN.summaries(data, np.stack(chances, axis=1))

    def _policies(self, walk: Walk, start: Array, arms: int) -> Iterator[tuple[int, Array]]:
        """Enter each trial in turn, and yield it with its policy (R, arms). The caller lets the walk learn from it."""
        learners, trials = start.shape
        for trial in range(trials):
            walk.enter(trial, start[:, trial])
            policy = np.asarray(self.policy(walk.p, walk.state))
            if trial in (1, trials - 1):
                _check(policy, walk.p, learners, arms)
            yield trial, np.broadcast_to(policy, (learners, arms))

    @property
    def has_likelihood(self) -> bool:
        return True

    @property
    def has_simulator(self) -> bool:
        return True

    @property
    def samples_expectations(self) -> bool:
        return True

    def obstacle_to_simulation(self, design: Design) -> Fault | None:
        remedy = "Say what the arms pay: `design: {bandit: {probabilities: [0.2, 0.8], trials: 100}}`."
        return None if design.bandit else Fault("learning models need a task to be simulated on", remedy)

    def samples_predictions(self, design: Design) -> bool:
        return design.bandit is not None

    def terms(self, cells: Sequence[Values], data: Trials, out: Array) -> None:
        for c, cell in enumerate(cells):
            p = _along_trials(cell, data.design, out.shape[:2])
            out[:, :, c] = self.score(
                p, data["choice"][:, c], data["reward"][:, c], data["start"][:, c], data.design.arms
            )

    def draw(self, cells: Sequence[Values], design: Design, datasets: int, rng: Rng) -> Trials:
        return self._play(cells, design, datasets, rng, repeats=1, shares_luck=False)

    def expected(self, cells: Sequence[Values], design: Design, datasets: int) -> Trials:
        repeats = ceil(self.simulations / (design.blocks * np.max(design.trials)))
        rng = np.random.default_rng(self.seed)
        data = self._play(cells, design, datasets, rng, repeats=repeats, shares_luck=True)
        return replace(data, weights=data.weights / repeats)

    def _play(
        self, cells: Sequence[Values], design: Design, datasets: int, rng: Rng, *, repeats: int, shares_luck: bool
    ) -> Trials:
        """Run the task `repeats` times over. With `shares_luck`, all data sets get the same random numbers."""
        assert design.bandit is not None
        lengths = [design.block_lengths(c) for c in range(len(cells))]
        shape = (datasets, len(cells), repeats * max(own.sum() for own in lengths))
        choice = np.full(shape, -1)
        reward = np.zeros(shape)
        start = np.zeros(shape, bool)
        draws = 1 if shares_luck else datasets
        stimuli = []
        for c, cell in enumerate(cells):
            block = np.arange(len(lengths[c])).repeat(lengths[c])
            one_run = design.stimuli.presentation(c, len(block)).stimulus if design.stimuli else np.zeros(0, int)
            stimuli.append(np.tile(one_run, repeats))
            n = repeats * len(block)
            if not n:
                continue
            start[:, c, :n] = np.tile(np.diff(block, prepend=-1) > 0, repeats)
            payoffs = design.bandit.payoffs(block, design.rewards, draws * repeats, rng).reshape(draws, n, -1)
            payoffs = np.broadcast_to(payoffs, (datasets, n, design.arms))
            uniform = np.broadcast_to(rng.random((draws, n)), (datasets, n))
            # Every run starts afresh, so each is a learner of its own, and all go through the trials together.
            values = _along_trials(cell, design, (datasets,), one_run)
            p = {name: value.repeat(repeats, axis=0) for name, value in values.items()}
            runs = (datasets * repeats, len(block))
            chosen = self.choose(p, payoffs.reshape(*runs, -1), start[:, c, :n].reshape(runs), uniform.reshape(runs))
            choice[:, c, :n] = chosen.reshape(datasets, n)
            reward[:, c, :n] = np.take_along_axis(payoffs, choice[:, c, :n, None], axis=2)[..., 0]
        given = given_of(design, datasets, stimuli)
        return choices(design, (choice >= 0).astype(float), choice, reward, start, given=given)


def _along_trials(
    cell: Values, design: Design, shape: tuple[int, ...], stimuli: Array | None = None
) -> dict[str, Array]:
    """Return each value in this shape. One that depends on a covariate gets a last axis, for these stimuli or all."""
    found = {}
    for name, value in by_stimulus(cell, design, shape).items():
        width = value.shape[-1]
        if width == 1:
            found[name] = value[..., 0]
        else:
            found[name] = value if stimuli is None else value[..., stimuli.clip(max=width - 1)]
    return found


def _check(policy: Array, p: Values, learners: int, arms: int) -> None:
    """Raise ModelError unless the policy is a distribution over the arms for each learner."""
    if policy.shape in ((learners, arms), (1, arms), (arms,)):
        sums_to_one = np.atleast_1d(np.abs(policy.sum(axis=-1) - 1) < SUM_TOLERANCE)
        if sums_to_one.all():
            return
        cause = "gave probabilities that are NaN or do not sum to 1"
        culprit = int(sums_to_one.argmin())
    else:
        cause = f"has shape {policy.shape}"
        culprit = 0
    at = {name: value[culprit, 0] for name, value in p.items()}
    raise bad_output(f"policy {cause}; it must be (learners, {arms})", at)
