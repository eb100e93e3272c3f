# Evans et al. open with a hybrid learning model that MFA rated simpler than its parts. This is another hybrid.
title: MFA and NML of a hybrid learner and its two parts
seed: 1

design:
  bandit: {probabilities: [0.2, 0.8], trials: 100}

models:
  rw_choice_kernel:
    type: rw_choice_kernel
    label: Hybrid
    parameters: {beta: [0, 10], beta_c: [0, 10]}
  rescorla_wagner: {type: rescorla_wagner, label: Rescorla-Wagner, parameters: {beta: [0, 10]}}
  choice_kernel: {type: choice_kernel, label: Choice kernel, parameters: {beta_c: [0, 10]}}

analyses:
  flexibility: {estimator: mfa, dvs: [accuracy, stay], precision: 0.01}
  nml: {estimator: nml, precision: 0.02}

tables:
  side_by_side:
    title: MFA beside NML
    rows:
      - {label: "MFA, hybrid", analysis: flexibility, model: rw_choice_kernel}
      - {label: "MFA, Rescorla-Wagner", analysis: flexibility, model: rescorla_wagner}
      - {label: "MFA, choice kernel", analysis: flexibility, model: choice_kernel}
      - {label: "NML, hybrid", analysis: nml, model: rw_choice_kernel}
      - {label: "NML, Rescorla-Wagner", analysis: nml, model: rescorla_wagner}
      - {label: "NML, choice kernel", analysis: nml, model: choice_kernel}
