# BIC charges DMC ln(400) / 2 = 3.0 for its fifth parameter. What does NML charge?
title: The complexity of the Ratcliff model and of DMC
seed: 1

design:
  factors: {Cond: [comp, incomp]}
  trials: 200

models:
  ratcliff:
    type: ratcliff
    label: Ratcliff
    parameters: {muc: {range: [0.5, 9], by: Cond}, b: [0.15, 1.2], non_dec: [0.15, 0.6]}
  dmc:
    type: dmc
    label: DMC
    parameters: {muc: [0.5, 9], b: [0.15, 1.2], non_dec: [0.15, 0.6], tau: [0.015, 0.25], A: [0.005, 0.3]}

analyses:
  nml: {estimator: nml, precision: 0.02}
  fia: {estimator: fia, precision: 0.02}
