# The model recovery study of Wilson & Collins (2019), with ten times their data sets.
title: "Wilson & Collins (2019): recovery of five learning models"
seed: 1

design:
  bandit: {probabilities: [0.2, 0.8], trials: 1000}

# The ranges bound the fits, and the priors generate the data.
models:
  bias: {type: bias}
  wsls: {type: wsls}
  rescorla_wagner:
    type: rescorla_wagner
    parameters: {beta: {range: [0, 50], prior: {exponential: {mean: 1}}}}
  choice_kernel:
    type: choice_kernel
    parameters: {beta_c: {range: [0, 50], prior: {exponential: {mean: 1}}}}
  rw_choice_kernel:
    type: rw_choice_kernel
    parameters:
      beta: {range: [0, 50], prior: {exponential: {mean: 1}}}
      beta_c: {range: [0, 50], prior: {exponential: {mean: 1}}}

analyses:
  panel_a:
    estimator: recovery
    title: "Panel A, betas from Exp(1)"
    datasets: 1000
  panel_b:
    estimator: recovery
    title: "Panel B, betas from 1 + Exp(1)"
    datasets: 1000
    priors:
      beta: {exponential: {mean: 1, shift: 1}}
      beta_c: {exponential: {mean: 1, shift: 1}}

tables:
  published:
    title: How often each model is recovered, beside the published values
    rows:
      - {label: "A, bias", analysis: panel_a, simulated: bias, fitted: bias, published: 1.0,
         note: "Published from 100 data sets each: se up to 0.05."}
      - {label: "A, wsls", analysis: panel_a, simulated: wsls, fitted: wsls, published: 0.99}
      - {label: "A, rescorla_wagner", analysis: panel_a, simulated: rescorla_wagner, fitted: rescorla_wagner, published: 0.54}
      - {label: "A, choice_kernel", analysis: panel_a, simulated: choice_kernel, fitted: choice_kernel, published: 0.54}
      - {label: "A, rw_choice_kernel", analysis: panel_a, simulated: rw_choice_kernel, fitted: rw_choice_kernel, published: 0.3}
      - {label: "B, bias", analysis: panel_b, simulated: bias, fitted: bias, published: 0.97}
      - {label: "B, wsls", analysis: panel_b, simulated: wsls, fitted: wsls, published: 0.96}
      - {label: "B, rescorla_wagner", analysis: panel_b, simulated: rescorla_wagner, fitted: rescorla_wagner, published: 0.94}
      - {label: "B, choice_kernel", analysis: panel_b, simulated: choice_kernel, fitted: choice_kernel, published: 0.93}
      - {label: "B, rw_choice_kernel", analysis: panel_b, simulated: rw_choice_kernel, fitted: rw_choice_kernel, published: 0.72}
