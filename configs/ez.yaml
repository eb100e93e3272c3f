# Evans, Howard, Heathcote & Brown: MFA of one model changes with the choice of DVs.
# The paper gives no ranges, so only the effect can be reproduced.
title: "Evans et al.: EZ diffusion with and without the variance"

models:
  ez:
    type: ez_diffusion
    label: EZ diffusion
    parameters:
      v: {range: [0.1, 5], points: 30}
      a: {range: [0.5, 2.5], points: 30}
      ter: {range: [0.1, 0.6], points: 30}

# Times have no upper limit, so the default normalisation divides each by its own maximum.
analyses:
  three_dvs: {estimator: mfa, title: With the variance, dvs: [accuracy, mean_rt, var_rt]}
  two_dvs: {estimator: mfa, title: Without the variance, dvs: [accuracy, mean_rt]}

tables:
  ez:
    title: MFA of EZ diffusion
    rows:
      - {label: With RT variance, analysis: three_dvs, published: 0.02, note: "Ranges are ours; the paper gives none."}
      - {label: Without RT variance, analysis: two_dvs, published: 0.28, note: "Ranges are ours; the paper gives none."}
