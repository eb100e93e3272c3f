# Your own learning rule in Python. Blocks, missed trials and simulation are handled for you.
title: Do wins teach more than losses?
seed: 1

design:
  bandit:
    probabilities: [[0.2, 0.4], [0.6, 0.8]] # blocks take the rows in turn
    blocks: 4
    trials: 40

models:
  one_rate:
    type: rescorla_wagner
    parameters:
      alpha: {prior: {uniform: [0.1, 0.6]}}
      beta: {range: [0, 20], prior: {uniform: [4, 10]}}
  two_rates:
    type: python
    file: two_rates.py
    parameters:
      alpha_win: {prior: {uniform: [0.4, 0.8]}}
      alpha_loss: {prior: {uniform: [0.05, 0.2]}}
      beta: {prior: {uniform: [4, 10]}}

analyses:
  confusion: {estimator: recovery, datasets: 50}
