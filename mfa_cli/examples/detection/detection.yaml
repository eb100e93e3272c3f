# Yes/no signal detection without data: flexibility, and a recovery study.
# Run it with `mfa run detection.yaml`. Every key is described in docs/spec.md.
title: Does a payoff move the criterion, or sensitivity too?
seed: 1

design:
  factors: {payoff: [strict, lenient]}
  trials: 50 # in each cell, for each of the trees `signal` and `noise`

models:
  bias_only:
    type: sdt # `mfa models sdt` lists its parameters
    label: Criterion moves
    parameters:
      d_prime: {range: [0, 3], step: 0.1} # the range bounds fits and priors; the step makes MFA's grid
      c: {range: [-1, 1], step: 0.1, by: payoff} # one per level: c.strict and c.lenient
  both:
    extends: bias_only # inherits all that it does not change
    label: Both move
    parameters:
      d_prime: {by: payoff}

analyses: # each writes results/detection/<its name>.csv
  flexibility: {estimator: mfa}
  complexity: {estimator: fia}
  confusion: {estimator: recovery, datasets: 500, criteria: [aic, bic, fia]}
