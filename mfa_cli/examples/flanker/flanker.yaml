# Response times in a conflict task: fits, a comparison, and a recovery study from the fits.
# The data are simulated from `dmc`. The first run compiles the solver, which takes some seconds.
title: Conflict models of the flanker task
seed: 1

data:
  file: flanker.csv
  participant: participant
  factors: [congruency] # levels named comp and incomp tell DMC which trials conflict
  rt: rt # in seconds; else add `rt_unit: ms`
  response: {column: response, upper: upper, lower: lower} # upper is the correct response

models:
  ratcliff:
    type: ratcliff
    label: Ratcliff
    parameters:
      muc: {by: congruency}
  dmc: {type: dmc, label: DMC}

analyses:
  fits: {estimator: fit}
  selection: {estimator: compare, criteria: [bic, evidence], precision: 0.05}
  confusion: {estimator: recovery, from: fits, datasets: 100}
