# Your own time-varying drift, on the built-in first-passage solver.
title: Can a drift that builds up be told from a constant one?
seed: 1

design: {trials: 400}

models:
  constant:
    type: ratcliff
    parameters:
      muc: {prior: {uniform: [2, 4]}}
      b: {prior: {uniform: [0.4, 0.8]}}
      non_dec: {prior: {uniform: [0.2, 0.4]}}
  rising:
    extends: constant
    type: python
    file: rising_drift.py
    parameters:
      rise: {prior: {uniform: [0.1, 0.3]}}

analyses:
  confusion: {estimator: recovery, datasets: 50}
