# Three responses with their times: LBA against the racing diffusion.
# The data are simulated from `racing_diffusion`. The first run compiles the models, which takes some seconds.
title: Races in a task with three colours
seed: 1

data:
  file: races.csv
  participant: participant
  factors: [emphasis]
  rt: rt
  response:
    column: response
    options: [red, green, blue]
    correct: colour # the column of the right response

models:
  lba:
    type: lba
    label: LBA
    parameters:
      v: {by: match} # one drift for the correct response, and one for the others
      B: {by: emphasis}
  racing:
    type: racing_diffusion
    label: Racing diffusion
    parameters:
      B: {by: emphasis} # `by: [emphasis, option]` would add a bias towards a colour

analyses:
  fits: {estimator: fit}
  selection: {estimator: compare, criteria: [bic]}
