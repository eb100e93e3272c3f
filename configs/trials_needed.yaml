# Design planning, with the models and priors of recovery.yaml.
title: How many trials tell DMC from the Ratcliff model 90% of the time?
seed: 1

design:
  factors: {Cond: [comp, incomp]}

models:
  ratcliff:
    type: ratcliff
    label: Ratcliff
    parameters:
      muc: {range: [0.5, 9], prior: {uniform: [2, 6]}, by: Cond}
      b: {range: [0.15, 1.2], prior: {uniform: [0.3, 0.8]}}
      non_dec: {range: [0.15, 0.6], prior: {uniform: [0.2, 0.4]}}
    prior_where: 0.1 < muc.comp - muc.incomp < 1.5
  dmc:
    type: dmc
    label: DMC
    parameters:
      muc: {range: [0.5, 9], prior: {uniform: [2, 6]}}
      b: {range: [0.15, 1.2], prior: {uniform: [0.3, 0.8]}}
      non_dec: {range: [0.15, 0.6], prior: {uniform: [0.2, 0.4]}}
      tau: {range: [0.015, 0.25], prior: {uniform: [0.02, 0.15]}}
      A: {range: [0.005, 0.3], prior: {uniform: [0.02, 0.2]}}

analyses:
  planning:
    estimator: recovery
    datasets: 1000
    criteria: [bic, aic]
    trials: [100, 200, 400, 800, 1600]
    target: 0.9
