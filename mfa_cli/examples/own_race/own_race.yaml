# Your own race, from one accumulator's density and survivor function.
title: Can a race of counters be told from a log-normal race?
seed: 1

design:
  options: [left, right, up]
  correct: left
  trials: 200

models:
  counters:
    type: python
    file: gamma_race.py
    parameters:
      rate: {by: match} # without `by`, all accumulators are alike
    prior_where: rate.match > 1.5 * rate.mismatch
  lognormal:
    type: lognormal_race
    prior_where: meanlog.match < meanlog.mismatch

analyses:
  confusion: {estimator: recovery, datasets: 25}
