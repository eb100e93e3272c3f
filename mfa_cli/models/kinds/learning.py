"""Models of choices in a bandit task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.errors import Fault
from mfa_cli.core.trials import Summaries, Trials
from mfa_cli.models.contract import Family, given_of
from mfa_cli.models.faults import ModelError, bad_output
from mfa_cli.models.public import LearningModel, State, Values, fallback
from mfa_cli.responses.chosen import CHOSEN, choices


class LearningFamily(Family, LearningModel):
    observes = CHOSEN
    needs_bandit = True
    seconds = 3e-7

    @fallback
    def score(self, p: Values, choice: Array, reward: Array, start: Array, arms: int) -> Array:
        shape = next(iter(p.values())).shape[:2]
        choice, reward, start = (np.repeat(array, shape[1], axis=0).T for array in (choice, reward, start))
        chance = np.empty(choice.shape)
        rows = np.arange(choice.shape[1])

        def observe(trial: int, policy: Array) -> tuple[Array, Array]:
            chance[trial] = policy[rows, choice[trial]]
            return choice[trial], reward[trial]

        self._walk(p, start, arms, observe)
        return np.log(chance).T.reshape(*shape, -1)

    @fallback
    def choose(self, p: Values, payoffs: Array, start: Array, uniform: Array) -> Array:
        choice = np.empty(uniform.shape, int)
        rows = np.arange(len(uniform))

        def act(trial: int, policy: Array) -> tuple[Array, Array]:
            choice[:, trial] = (uniform[:, trial, None] >= policy[:, :-1].cumsum(axis=1)).sum(axis=1)
            return choice[:, trial], payoffs[rows, trial, choice[:, trial]]

        self._walk(p, start.T, payoffs.shape[2], act)
        return choice

    def arm_chances(self, p: Values, choice: Array, reward: Array, start: Array, arms: int) -> Array:
        """Return the chance of every arm on every trial, (D, n, arms), for values (D, 1) and data (D, n)."""
        if not self.defines("policy"):
            # A model that only scores gives the chance of the arm taken, which settles the other one of two.
            taken = np.exp(self.score(p, choice, reward, start, arms))[:, 0, :, None]
            return np.where(choice[..., None] == np.arange(arms), taken, 1 - taken if arms == 2 else np.nan)
        chances = np.empty((*choice.shape, arms))

        def observe(trial: int, policy: Array) -> tuple[Array, Array]:
            chances[:, trial] = policy
            return choice[:, trial], reward[:, trial]

        self._walk(p, start.T, arms, observe)
        return chances

    def predicted_summaries(self, cells: Sequence[Values], data: Trials) -> Summaries:
        """Simulate the design's task. Without one, predict each trial from the participant's own history."""
        if data.design.bandit:
            return super().predicted_summaries(cells, data)
        chances = []
        for c, cell in enumerate(cells):
            # The values belong to the participant's stimuli, which end with the last choice that was made.
            p = _by_trial(cell, data.design, (1,), np.arange(data["choice"].shape[2]))
            history = data["choice"][:, c], data["reward"][:, c], data["start"][:, c]
            chances.append(
                self.arm_chances({name: value[:, None] for name, value in p.items()}, *history, data.design.arms)
            )
        return CHOSEN.summaries(data, np.stack(chances, axis=1))

    def _walk(self, p: Values, start: Array, arms: int, step: Callable[[int, Array], tuple[Array, Array]]) -> None:
        learners = start.shape[1]
        by_trial = {name: value.reshape(learners, -1) for name, value in p.items()}
        varying = {name: value for name, value in by_trial.items() if value.shape[1] > 1}
        p = {name: value[:, :1] for name, value in by_trial.items()}

        def fresh() -> State:
            return {name: np.zeros((learners, 1)) + value for name, value in self.initial(p, arms).items()}

        def merged(where: Array, these: State, others: State) -> dict[str, Array]:
            return {name: np.where(where[:, None], these[name], others[name]) for name in first}

        def copy(state: State) -> State:
            return {name: np.array(value) for name, value in state.items()}

        first = fresh()
        state = copy(first)
        indicators = np.eye(arms)
        for trial, restart in enumerate(start):
            if varying:
                p = {**p, **{name: value[:, trial, None] for name, value in varying.items()}}
            if restart.any():
                state = merged(restart, fresh(), state)
            policy = np.asarray(self.policy(p, state))
            if trial in (1, len(start) - 1):
                _check(policy, p, learners, arms)
            choice, reward = step(trial, np.broadcast_to(policy, (learners, arms)))
            missed = choice < 0
            before = copy(state) if missed.any() else None
            state = self.update(p, state, indicators[choice], reward[:, None])
            if not isinstance(state, Mapping) or state.keys() != first.keys():
                raise ModelError(f"update must return a mapping with the keys of `initial`: {', '.join(first)}")
            state = merged(missed, before, state) if before else state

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
            p = _by_trial(cell, data.design, out.shape[:2], slice(None))
            out[:, :, c] = self.score(
                p, data["choice"][:, c], data["reward"][:, c], data["start"][:, c], data.design.arms
            )

    def draw(self, cells: Sequence[Values], design: Design, datasets: int, rng: Rng) -> Trials:
        return self._play(cells, design, datasets, datasets, 1, rng)

    def expected(self, cells: Sequence[Values], design: Design, datasets: int) -> Trials:
        times = ceil(self.simulations / (design.blocks * np.max(design.trials)))
        data = self._play(cells, design, datasets, 1, times, np.random.default_rng(self.seed))
        return replace(data, weights=data.weights / times)

    def _play(
        self, cells: Sequence[Values], design: Design, datasets: int, worlds: int, times: int, rng: Rng
    ) -> Trials:
        """Run the task `times` over. With one world, all data sets share their random numbers."""
        shape = (datasets, len(cells), times * design.blocks * max(row[0] for row in design.trials))
        choice = np.full(shape, -1)
        reward = np.zeros(shape)
        start = np.zeros(shape, bool)
        stimuli = []
        for c, (cell, (trials,)) in enumerate(zip(cells, design.trials)):
            n = times * design.blocks * trials
            one_run = design.stimuli.turns(c, n // times).stimulus if design.stimuli else np.zeros(0, int)
            stimuli.append(np.tile(one_run, times))
            if not n:
                continue
            start[:, c, :n:trials] = True
            assert design.bandit is not None
            block = np.arange(design.blocks).repeat(trials)
            payoffs = design.bandit.payoffs(block, design.rewards, worlds * times, rng).reshape(worlds, n, -1)
            payoffs = np.broadcast_to(payoffs, (datasets, n, design.arms))
            uniform = np.broadcast_to(rng.random((worlds, n)), (datasets, n))
            p = _by_trial(cell, design, (datasets,), stimuli[c])
            choice[:, c, :n] = self.choose(p, payoffs, start[:, c, :n], uniform)
            reward[:, c, :n] = np.take_along_axis(payoffs, choice[:, c, :n, None], axis=2)[..., 0]
        given = given_of(design, datasets, stimuli)
        return choices(design, (choice >= 0).astype(float), choice, reward, start, given=given)


def _by_trial(cell: Values, design: Design, shape: tuple[int, ...], stimuli: Array | slice) -> dict[str, Array]:
    """Return each value in this shape. One that depends on a covariate gets a last axis, for these stimuli."""
    if not design.covariates:
        return {name: np.broadcast_to(value, shape) for name, value in cell.items()}
    found = {}
    for name, value in cell.items():
        width = np.shape(value)[-1] if np.ndim(value) else 1
        whole = np.broadcast_to(value, (*shape, width))
        if width == 1:
            found[name] = whole[..., 0]
        else:
            found[name] = whole if isinstance(stimuli, slice) else whole[..., stimuli.clip(max=width - 1)]
    return found


def _check(policy: Array, p: Values, learners: int, arms: int) -> None:
    shaped = policy.shape in ((learners, arms), (1, arms), (arms,))
    wrong = np.atleast_1d(~(np.abs(policy.sum(axis=-1) - 1) < 1e-6)) if shaped else np.ones(1, bool)
    if wrong.any():
        cause = "gave probabilities that are NaN or do not sum to 1" if shaped else f"has shape {policy.shape}"
        at = {name: value[wrong.argmax(), 0] for name, value in p.items()}
        raise bad_output(f"policy {cause}; it must be (learners, {arms})", at)
