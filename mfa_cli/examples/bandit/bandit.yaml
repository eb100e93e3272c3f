# Choices in a bandit task that pays points: fits and a comparison of learning models.
# The data are simulated from `rescorla_wagner`.
title: Learning in a three-armed bandit

data:
  file: bandit.csv
  participant: participant
  choice: choice
  reward: reward
  block: block # learning restarts in each

design: # what the arms pay: needed to simulate, and for the accuracy figure
  bandit: {means: [10, 0, -10], sd: 10, blocks: 4, trials: 30}

models:
  wsls: {type: wsls}
  rescorla_wagner: {type: rescorla_wagner}
  rw_choice_kernel: {type: rw_choice_kernel}

analyses:
  fits: {estimator: fit}
  selection: {estimator: compare, criteria: [bic, cv]}
