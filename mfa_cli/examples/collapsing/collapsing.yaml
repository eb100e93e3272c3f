# Fixed bounds against collapsing bounds and urgency, in a task with a deadline.
# The data are simulated from `collapsing`. The first run compiles the solver, which takes some seconds.
title: Do the bounds collapse?
seed: 1

data:
  file: collapsing.csv
  participant: participant
  factors: [coherence]
  rt: rt
  response: {column: response, upper: upper, lower: lower}
  deadline: 1.3 # a trial without a time took longer than this

models:
  fixed:
    type: ddm
    parameters:
      gain: [0, 20]
      v: gain * coherence # a factor whose levels are numbers can stand in a formula
  collapsing:
    extends: fixed
    parameters:
      a0: [0.5, 5]
      rate: [0, 3]
      a: a0 * exp(-rate * t) # t is the time since the decision began
  urgency:
    extends: fixed
    parameters:
      growth: [0, 5]
      v: gain * coherence * (1 + growth * t)

analyses:
  fits: {estimator: fit}
  selection: {estimator: compare, criteria: [bic]}
