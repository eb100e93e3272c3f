# BIC charges DMC ln(400) / 2 = 3.0 for its fifth parameter. What does NML charge?
title: The complexity of the Ratcliff model and of DMC
seed: 1

design:
  factors: {Cond: [comp, incomp]}
  trials: 200

models:
  ratcliff: {type: ratcliff, label: Ratcliff, parameters: {muc: {by: Cond}}}
  dmc: {type: dmc, label: DMC}

analyses:
  nml: {estimator: nml, precision: 0.02}
  fia: {estimator: fia, precision: 0.02}
