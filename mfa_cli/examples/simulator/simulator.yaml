# A model that can only be simulated: a leaky competing accumulator, fitted through a simulated likelihood.
# The data are simulated from it, with input 2.5, threshold 0.9 and non_dec 0.3.
title: A leaky competing accumulator
seed: 1

data:
  file: simulator.csv
  participant: participant
  rt: rt
  response: {column: response, upper: upper, lower: lower}

models:
  lca:
    type: python
    file: lca.py
    likelihood: {simulated: 2000} # trials per likelihood; use 10000 or more for a paper
    parameters: # a small grid, for MFA
      input: {points: 5}
      threshold: {points: 5}
      non_dec: {points: 3}
  ratcliff: {type: ratcliff}

analyses:
  flexibility: {estimator: mfa, models: [lca], precision: 0.02}
  fits: {estimator: fit, models: [lca]}
  selection: {estimator: compare, criteria: [bic]} # undecided where the simulation's error could tip it
