# A speed-accuracy experiment, in which each model lets its threshold differ by emphasis.
title: Diffusion against LBA against racing diffusion
seed: 1

design:
  factors: {emphasis: [speed, accuracy]}
  trials: 200

models:
  diffusion:
    type: ddm
    label: Diffusion
    parameters:
      v: {range: [0, 5], prior: {uniform: [1, 3]}}
      a: {range: [0.5, 3], prior: {uniform: [0.8, 2]}, by: emphasis}
      t0: {range: [0, 0.5], prior: {uniform: [0.2, 0.35]}}
  lba:
    type: lba
    label: LBA
    parameters:
      v: {range: [-1, 6], levels: {match: {prior: {uniform: [2.5, 4]}}, mismatch: {prior: {uniform: [0, 1.5]}}}}
      A: {range: [0, 2], prior: {uniform: [0.4, 1]}}
      B: {range: [0.3, 2.5], prior: {uniform: [0.4, 1.2]}, by: emphasis}
      non_dec: {range: [0, 0.5], prior: {uniform: [0.1, 0.3]}}
  racing:
    type: racing_diffusion
    label: Racing diffusion
    parameters:
      v: {range: [0, 7], levels: {match: {prior: {uniform: [2.5, 5]}}, mismatch: {prior: {uniform: [0.5, 2]}}}}
      B: {range: [0.3, 3], prior: {uniform: [0.8, 1.8]}, by: emphasis}
      non_dec: {range: [0, 0.5], prior: {uniform: [0.15, 0.3]}}

analyses:
  nml: {estimator: nml, precision: 0.1}
  fia: {estimator: fia, precision: 0.05}
  confusion: {estimator: recovery, datasets: 300, criteria: [bic, aic]}
