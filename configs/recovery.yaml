# The study of dRiftDM's vignette "How To Perform a Model Recovery", with 100 times its data sets.
title: Can BIC tell the Ratcliff model from DMC?
seed: 1

design:
  factors: {Cond: [comp, incomp]}
  trials: 200

# Data are generated from the priors and fitted within the vignette's ranges.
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
  confusion: {estimator: recovery, datasets: 1000, criteria: [bic]}

tables:
  published:
    title: How often each model is recovered, beside dRiftDM's vignette
    rows:
      - {label: Ratcliff, analysis: confusion, simulated: ratcliff, fitted: ratcliff, published: 1.0,
         note: Published from 10 data sets each.}
      - {label: DMC, analysis: confusion, simulated: dmc, fitted: dmc, published: 0.8}
