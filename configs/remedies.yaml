# The two remedies that Evans, Howard, Heathcote & Brown try for MFA's nesting fault.
title: "Evans et al.: two remedies for the nesting fault"
seed: 1

models:
  equal_variance:
    type: sdt
    label: Equal variance
    parameters:
      d_prime: {range: [0, 3.25], step: 0.05}
      c: {range: [-1.55, 1.55], step: 0.05}
  unequal_variance:
    extends: equal_variance
    label: Unequal variance
    parameters:
      sigma: {range: [1, 3], step: 0.1, reciprocals: true}

analyses:
  own_grids: {estimator: mfa, title: As MFA is defined, figure: false}
  coarse_cells: {estimator: mfa, title: "The same cells, as many as the smaller model has", cells: 4158}
  fine_cells: {estimator: mfa, title: "The same cells, as many as the larger model has", cells: 170478}
  same_sample: {estimator: mfa, title: The same number of predictions, sample: 4158, precision: 0.001}

tables:
  remedies:
    title: The nesting fault and its remedies
    rows:
      - {label: "As defined, equal variance", analysis: own_grids, model: equal_variance, published: 0.41}
      - {label: "As defined, unequal variance", analysis: own_grids, model: unequal_variance, published: 0.23}
      - {label: "4,158 cells, equal variance", analysis: coarse_cells, model: equal_variance,
         note: "The numbers of cells and predictions are ours."}
      - {label: "4,158 cells, unequal variance", analysis: coarse_cells, model: unequal_variance}
      - {label: "170,478 cells, equal variance", analysis: fine_cells, model: equal_variance,
         note: "4,158 predictions can fill 0.024 of these at most."}
      - {label: "170,478 cells, unequal variance", analysis: fine_cells, model: unequal_variance}
      - {label: "4,158 predictions, equal variance", analysis: same_sample, model: equal_variance}
      - {label: "4,158 predictions, unequal variance", analysis: same_sample, model: unequal_variance}
