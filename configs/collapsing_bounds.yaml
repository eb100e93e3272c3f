# The bounds of the second model lose a quarter to two thirds of their height in a second.
title: How many trials tell collapsing bounds from fixed ones?
seed: 1

models:
  fixed:
    type: ddm
    label: Fixed
    parameters:
      v: {range: [0, 5], prior: {uniform: [0.8, 2.5]}}
      a: {range: [0.5, 4], prior: {uniform: [1.2, 2.4]}}
      t0: {range: [0, 0.6], prior: {uniform: [0.2, 0.4]}}
  collapsing:
    extends: fixed
    label: Collapsing
    parameters:
      a: a0 * exp(-rate * t)
      a0: {range: [0.5, 4], prior: {uniform: [1.6, 2.8]}}
      rate: {range: [0, 3], prior: {uniform: [0.3, 1.1]}}

analyses:
  planning:
    estimator: recovery
    datasets: 200
    criteria: [bic, aic]
    trials: [100, 200, 400, 800]
    target: 0.9
