# Figure 1 of Evans, Howard, Heathcote & Brown: the cells that two nested models occupy.
title: "Evans et al., Figure 1: equal and unequal variance"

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
  figure1: {estimator: mfa, title: The larger model is rated the less flexible}
