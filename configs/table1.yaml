# Table 1 of Evans, Howard, Heathcote & Brown: MFA of signal detection models, and NML beside it.
title: "Evans et al., Table 1: signal detection models"

design:
  trials: 40 # inferred: the paper gives no trial count for its NML values

models:
  equal_variance:
    type: sdt
    label: Equal variance
    parameters:
      d_prime: {range: [0, 3.25], step: 0.05}
      c: {range: [-1.55, 1.55], step: 0.05}
  bigger_d: {extends: equal_variance, label: "Bigger d' range", parameters: {d_prime: [0, 20.25]}}
  bigger_c: {extends: equal_variance, label: Bigger C range, parameters: {c: [-10.55, 10.55]}}
  smaller_d: {extends: equal_variance, label: "Smaller d' range", parameters: {d_prime: [0.5, 1.25]}}
  smaller_c: {extends: equal_variance, label: Smaller C range, parameters: {c: [-0.25, 0.25]}}
  unequal_variance:
    extends: equal_variance
    label: Unequal variance
    parameters:
      sigma: {range: [1, 3], step: 0.1, reciprocals: true}
  nml_equal:
    type: sdt
    label: Equal variance, NML bounds
    parameters: {d_prime: [0, 5], c: [-2, 2]}
  nml_unequal:
    extends: nml_equal
    label: Unequal variance, NML bounds
    parameters: {sigma: [0, 5]}

analyses:
  flexibility:
    estimator: mfa
    title: MFA under different ranges
    models: [equal_variance, bigger_d, bigger_c, smaller_d, smaller_c, unequal_variance]
  transformed:
    estimator: mfa
    title: MFA under transforms, divided by the maximum as in the paper
    models: [equal_variance]
    transforms: [exp, log]
    normalize: max
    figure: false
  nml:
    estimator: nml
    models: [nml_equal, nml_unequal]
    scale: integral

tables:
  table1:
    title: "Complexity of signal detection models (Table 1 of Evans et al.)"
    rows:
      - {label: Equal variance, analysis: flexibility, model: equal_variance, published: 0.41}
      - {label: "Bigger d' range", analysis: flexibility, model: bigger_d, published: 0.14}
      - label: Bigger C range
        analysis: flexibility
        model: bigger_c
        published: 0.14
        note: "Inferred: c from -10.55. The stated -1.55 gives 0.2036."
      - {label: "Smaller d' range", analysis: flexibility, model: smaller_d, published: 0.21}
      - {label: Smaller C range, analysis: flexibility, model: smaller_c, published: 0.17}
      - {label: Exponential transform, analysis: transformed, transform: exp, published: 0.20}
      - label: Logarithmic transform
        analysis: transformed
        transform: log
        published: 1.0
        note: Dividing logs by their maximum puts them outside the unit square.
      - {label: Unequal variance, analysis: flexibility, model: unequal_variance, published: 0.23}
      - label: NML, equal variance
        analysis: nml
        model: nml_equal
        published: -3.9
        note: "Inferred: 40 trials per tree. The paper's se is about 0.05."
      - label: NML, unequal variance
        analysis: nml
        model: nml_unequal
        published: -3.6
        note: "Inferred: 40 trials per tree. The paper's se is about 0.05."
