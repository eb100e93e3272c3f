# The example in the text of Evans, Howard, Heathcote & Brown: 66 x 66 parameter values, and as many cells.
title: "Evans et al.: the worked example"

models:
  equal_variance:
    type: sdt
    label: Equal variance
    parameters:
      d_prime: {range: [0, 3.25], step: 0.05}
      c: {range: [-1.6, 1.65], step: 0.05}

analyses:
  flexibility: {estimator: mfa}

tables:
  worked_example:
    title: The worked example
    rows:
      - {label: Equal variance, analysis: flexibility, published: 0.3985308, note: "Published as 1736/4356."}
