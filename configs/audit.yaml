# The argument of Evans, Howard, Heathcote & Brown, found from the definitions of the models alone.
title: An audit of MFA, NML and FIA
seed: 1

models:
  unequal_variance:
    type: sdt
    label: Unequal variance
    design: {trials: 40}
    parameters:
      d_prime: {range: [0, 3.25], step: 0.05}
      c: {range: [-1.55, 1.55], step: 0.05}
      sigma: {range: [1, 3], step: 0.1, reciprocals: true}
  equal_variance: {extends: unequal_variance, label: Equal variance, parameters: {sigma: 1}}

  lim:
    type: lim
    label: LIM
    design:
      factors: {auditory: [a1, a2], visual: [v1, v2]}
      trials: 10
  flmp: {extends: lim, type: flmp, label: FLMP}
  sdt: {extends: lim, type: sdt_perception, label: SDT}

  # The design of Bröder & Schütz (2009, experiment 3): 300 trials in all.
  two_thresholds:
    type: formula
    label: Two thresholds
    design:
      factors: {rate: [10, 25, 50, 75, 90]} # percent of old items
      trials:
        old: {10: 6, 25: 15, 50: 30, 75: 45, 90: 54}
        new: {10: 54, 25: 45, 50: 30, 75: 15, 90: 6}
    parameters: {Do: [0, 1], Dn: [0, 1], g: {range: [0, 1], by: rate}}
    trees:
      old: {hit: Do + (1 - Do) * g, miss: rest}
      new: {fa: (1 - Dn) * g, cr: rest}
  equal_thresholds: {extends: two_thresholds, label: Equal thresholds, parameters: {Dn: Do}}
  one_threshold: {extends: two_thresholds, label: One threshold, parameters: {Dn: 0}}

analyses:
  detection:
    estimator: audit
    title: Signal detection models
    models: [equal_variance, unequal_variance]
    measures: [mfa, nml]
  perception:
    estimator: audit
    title: Perception models
    models: [lim, flmp, sdt]
    measures: [mfa]
    checks: [transform, granularity]
  thresholds:
    estimator: audit
    title: Threshold models at 300 trials
    models: [two_thresholds, equal_thresholds, one_threshold]
    measures: [fia, nml, aic, bic]
    checks: [nesting]
