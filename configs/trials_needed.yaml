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
      muc: {prior: {uniform: [2, 6]}, by: Cond}
      b: {prior: {uniform: [0.3, 0.8]}}
      non_dec: {prior: {uniform: [0.2, 0.4]}}
    prior_where: 0.1 < muc.comp - muc.incomp < 1.5
  dmc:
    type: dmc
    label: DMC
    parameters:
      muc: {prior: {uniform: [2, 6]}}
      b: {prior: {uniform: [0.3, 0.8]}}
      non_dec: {prior: {uniform: [0.2, 0.4]}}
      tau: {prior: {uniform: [0.02, 0.15]}}
      A: {prior: {uniform: [0.02, 0.2]}}

analyses:
  planning:
    estimator: recovery
    datasets: 1000
    criteria: [bic, aic]
    trials: [100, 200, 400, 800, 1600]
    target: 0.9
