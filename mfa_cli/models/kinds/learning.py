"""Models of choices in a bandit task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data, Summaries
from mfa_cli.core.data.choices import PHASES, Choices
from mfa_cli.core.design import Design
from mfa_cli.core.output import Panel, Rule, Series
from mfa_cli.models.contract import STYLES, Family, Values
from mfa_cli.models.faults import ModelError, bad_output

State = Mapping[str, Array]


class LearningModel(Family):
    """Give `initial`, `policy` and `update` for R learners at once; values are (R, 1).

    Blocks, missed trials, scoring and simulation are handled here. A model that needs more speed overrides
    `score` and `choose` instead.
    """

    observes = Choices
    needs_bandit = True
    seconds = 3e-7

    def initial(self, p: Values, arms: int) -> State:
        """The state at the start of a block: arrays that broadcast to (R, any)."""
        raise NotImplementedError

    def policy(self, p: Values, state: State) -> Array:
        """The probability of each arm, (R, arms)."""
        raise NotImplementedError

    def update(self, p: Values, state: State, chosen: Array, reward: Array) -> State:
        """The next state. `chosen` (R, arms) is 1 for the arm taken and else 0; `reward` is (R, 1)."""
        raise NotImplementedError

    def score(self, p: Values, choice: Array, reward: Array, start: Array, arms: int) -> Array:
        """ln P(each choice), (D, V, n), for values (D, V) and data (D, n)."""
        shape = next(iter(p.values())).shape
        choice, reward, start = (np.repeat(array, shape[1], axis=0).T for array in (choice, reward, start))
        chance, rows = np.empty(choice.shape), np.arange(choice.shape[1])

        def observe(trial: int, policy: Array) -> tuple[Array, Array]:
            chance[trial] = policy[rows, choice[trial]]
            return choice[trial], reward[trial]

        self._walk(p, start, arms, observe)
        return np.log(chance).T.reshape(*shape, -1)

    def choose(self, p: Values, payoffs: Array, start: Array, uniform: Array) -> Array:
        """Choices (D, n), for values (D,), what each arm would pay (D, n, arms), and uniform numbers (D, n)."""
        choice, rows = np.empty(uniform.shape, int), np.arange(len(uniform))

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

    def predicted_summaries(self, cells: Sequence[Values], data: Data) -> Summaries:
        """Simulate the design's task. Without one, predict each trial from the participant's own history."""
        assert isinstance(data, Choices)
        if data.design.bandit:
            return super().predicted_summaries(cells, data)
        p = {name: np.array([np.ravel(cell[name]) for cell in cells]) for name in cells[0]}
        chances = self.arm_chances(p, data.choice[0], data.reward[0], data.start[0], data.design.arms)
        return data.summaries(chances[None])

    def _walk(self, p: Values, start: Array, arms: int, step: Callable[[int, Array], tuple[Array, Array]]) -> None:
        p, learners = {name: value.reshape(-1, 1) for name, value in p.items()}, start.shape[1]
        first = {name: np.zeros((learners, 1)) + value for name, value in self.initial(p, arms).items()}

        def merged(where: Array, these: State, others: State) -> dict[str, Array]:
            return {name: np.where(where[:, None], these[name], others[name]) for name in first}

        def copy(state: State) -> State:
            return {name: np.array(value) for name, value in state.items()}

        state, indicators = copy(first), np.eye(arms)
        for trial, restart in enumerate(start):
            state = merged(restart, first, state) if restart.any() else state
            policy = np.asarray(self.policy(p, state))
            if trial in (1, len(start) - 1):
                _check(policy, p, learners, arms)
            choice, reward = step(trial, np.broadcast_to(policy, (learners, arms)))
            before = copy(state) if (missed := choice < 0).any() else None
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
    def simulates_dvs(self) -> bool:
        return not self.defines("predict")

    def terms(self, cells: Sequence[Values], data: Data, out: Array) -> None:
        assert isinstance(data, Choices)
        for c, cell in enumerate(cells):
            p = {name: np.broadcast_to(value, out.shape[:2]) for name, value in cell.items()}
            out[:, :, c] = self.score(p, data.choice[:, c], data.reward[:, c], data.start[:, c], data.design.arms)

    def draw(self, cells: Sequence[Values], design: Design, datasets: int, rng: Rng) -> Choices:
        return self._play(cells, design, datasets, datasets, 1, rng)

    def expected(self, cells: Sequence[Values], design: Design, datasets: int) -> Data:
        times = -(-self.simulations // (design.blocks * max(row[0] for row in design.trials)))
        data = self._play(cells, design, datasets, 1, times, np.random.default_rng(self.seed))
        return replace(data, weights=data.weights / times)

    def _play(
        self, cells: Sequence[Values], design: Design, datasets: int, worlds: int, times: int, rng: Rng
    ) -> Choices:
        """Run the task `times` over. With one world, all data sets share their random numbers."""
        shape = (datasets, len(cells), times * design.blocks * max(row[0] for row in design.trials))
        choice, reward, start = np.full(shape, -1), np.zeros(shape), np.zeros(shape, bool)
        for c, (cell, (trials,)) in enumerate(zip(cells, design.trials)):
            if not (n := times * design.blocks * trials):
                continue
            start[:, c, :n:trials] = True
            payoffs = design.payoffs(worlds * times, trials, rng).reshape(worlds, n, -1)
            payoffs = np.broadcast_to(payoffs, (datasets, n, design.arms))
            uniform = np.broadcast_to(rng.random((worlds, n)), (datasets, n))
            p = {name: np.broadcast_to(value, datasets) for name, value in cell.items()}
            choice[:, c, :n] = self.choose(p, payoffs, start[:, c, :n], uniform)
            reward[:, c, :n] = np.take_along_axis(payoffs, choice[:, c, :n, None], axis=2)[..., 0]
        return Choices(design, (choice >= 0).astype(float), choice, reward, start)

    def limits_of(self, dv: str) -> tuple[float, float]:
        return super().limits_of(dv) if self.defines("predict") else (0, 1)

    def derived_dvs(self, data: Data) -> Mapping[str, Array]:
        assert isinstance(data, Choices)
        return data.rates()

    def default_dvs(self, names: Sequence[str], design: Design) -> Sequence[str]:
        return names if self.defines("predict") else ["accuracy", "stay"]

    def panels(self, design: Design, observed: Summaries, predicted: Summaries) -> list[Panel]:
        def over_cells(values: Summaries, name: str) -> Array:
            return np.array([values[cell, name] for cell in design.cell_names])

        rates = [
            Series(over_cells(predicted, name), over_cells(observed, name), name.replace("_", " "))
            for name in ("stay", "win_stay", "lose_shift", "first_arm")
        ]
        curves = [
            Series(range(PHASES), np.array([values[cell, f"accuracy_q{q + 1}"] for q in range(PHASES)]), cell, style)
            for values, style in zip((observed, predicted), STYLES)
            for cell in design.cell_names
            if (cell, "accuracy") in observed
        ]
        quarters = [str(q + 1) for q in range(PHASES)]
        learning = Panel("Choices of the best arm", "Quarter of the block", "Share", curves, x_names=quarters)
        staying = Panel("Shares of choices", "Predicted", "Observed", [Rule("diagonal"), *rates], square=True)
        return [staying, learning] if curves else [staying]


def _check(policy: Array, p: Values, learners: int, arms: int) -> None:
    shaped = policy.shape in ((learners, arms), (1, arms), (arms,))
    wrong = np.atleast_1d(~(np.abs(policy.sum(axis=-1) - 1) < 1e-6)) if shaped else np.ones(1, bool)
    if wrong.any():
        cause = "gave probabilities that are NaN or do not sum to 1" if shaped else f"has shape {policy.shape}"
        at = {name: value[wrong.argmax(), 0] for name, value in p.items()}
        raise bad_output(f"policy {cause}; it must be (learners, {arms})", at)
