# A count model written as formulas, fitted and compared by every criterion.
# The data are simulated from `equal`.
title: Threshold models of recognition
seed: 1

data:
  file: threshold.csv # a column per category, named as the model names it
  participant: participant
  factors: [old_items]

models:
  full:
    type: formula
    parameters:
      Do: [0, 1]
      Dn: [0, 1]
      g: {range: [0, 1], by: old_items}
    define: {guess_old: (1 - Do) * g}
    trees:
      old: {hit: Do + guess_old, miss: rest} # `rest` is what the other categories leave
      new: {fa: (1 - Dn) * g, cr: rest}
  equal: {extends: full, parameters: {Dn: Do}} # a tie
  ordered: {extends: equal, constraints: [g.few < g.half < g.many]}

analyses:
  fits: {estimator: fit}
  selection:
    estimator: compare
    criteria: [bic, fia, nml, evidence, cv]
    precision: {nml: 0.05}
    nested: [[equal, full]]
