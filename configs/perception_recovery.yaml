# The three models of Table 2 have as many parameters each, so BIC picks the best fit. NML weighs their form too.
title: Can an experiment tell LIM, FLMP and SDT apart?
seed: 1

design:
  factors: {auditory: [a1, a2, a3], visual: [v1, v2, v3]}
  trials: 20

# Raising every theta and lowering every lambda changes no prediction of LIM or FLMP, so one lambda is fixed.
models:
  lim:
    type: lim
    label: LIM
    parameters: {theta: [0.01, 0.99], lambda: {range: [0.01, 0.99], levels: {v2: 0.5}}}
  flmp: {extends: lim, type: flmp, label: FLMP}
  sdt: {extends: lim, type: sdt_perception, label: SDT}

analyses:
  confusion: {estimator: recovery, datasets: 1000, criteria: [bic, nml]}
