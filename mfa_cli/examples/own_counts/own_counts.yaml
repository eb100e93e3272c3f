# Your own count model in Python, beside one written as a formula.
title: Is forgetting exponential, or a power law?
seed: 1

design:
  factors: {lag: [1, 2, 4, 8, 16]} # a factor whose levels are numbers can stand in a formula or a tie
  trials: 40

models:
  exponential:
    type: formula
    parameters: {a: [0.5, 1], b: [0, 0.5]}
    trees:
      item: {recalled: a * exp(-b * lag), forgotten: rest}
  power: {type: python, file: power_law.py, name: PowerLaw} # loading the spec runs this file

analyses:
  complexity: {estimator: nml, precision: 0.03}
  confusion: {estimator: recovery, datasets: 200, criteria: [bic, fia]}
