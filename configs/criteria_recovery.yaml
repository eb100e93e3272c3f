# Three threshold models in the design of Bröder & Schütz (2009, experiment 3), picked by every criterion.
title: Which criterion recovers the threshold models best?
seed: 1

design:
  factors: {rate: [10, 25, 50, 75, 90]} # percent of old items
  trials:
    old: {10: 6, 25: 15, 50: 30, 75: 45, 90: 54}
    new: {10: 54, 25: 45, 50: 30, 75: 15, 90: 6}

models:
  full:
    type: formula
    label: Two thresholds
    parameters: {Do: [0, 1], Dn: [0, 1], g: {range: [0, 1], by: rate}}
    trees:
      old: {hit: Do + (1 - Do) * g, miss: rest}
      new: {fa: (1 - Dn) * g, cr: rest}
  equal: {extends: full, label: Equal thresholds, parameters: {Dn: Do}}
  one_threshold: {extends: full, label: One threshold, parameters: {Dn: 0}}

analyses:
  confusion: {estimator: recovery, datasets: 300, criteria: [aic, bic, fia, nml, evidence, cv]}
