# Confidence ratings: two models of the ROC, with its figure.
# The data are simulated from `unequal_variance`.
title: Recognition ROCs

data:
  file: ratings.csv # old_1 (sure new) to old_6 (sure old), then new_1 to new_6
  participant: participant

models:
  unequal_variance: {type: rating_sdt, ratings: 6}
  equal_variance: {extends: unequal_variance, parameters: {sigma: 1}}
  dual_process: {type: dual_process, ratings: 6}

analyses:
  fits: {estimator: fit}
  selection: {estimator: compare, criteria: [aic, bic], nested: [[equal_variance, unequal_variance]]}
