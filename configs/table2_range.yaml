# Table 2 with each DV mapped onto [0, 1] by its limits, which is mfa's default. The published values
# divide by the maximum instead, so differences are expected.
title: "Table 2 under the default normalisation"

design:
  factors: {auditory: [a1, a2], visual: [v1, v2]}

# The paper says 0 to 0.99. Its values come from 0.01 to 0.99.
models:
  lim:
    type: lim
    label: LIM
    parameters:
      theta: {range: [0.01, 0.99], points: 11, by: auditory}
      lambda: {range: [0.01, 0.99], points: 11, by: visual}
  flmp: {extends: lim, type: flmp, label: FLMP}
  sdt: {extends: lim, type: sdt_perception, label: SDT}

analyses:
  flexibility:
    estimator: mfa
    transforms: [identity, probit, logit, exp]
    normalize: range

tables:
  table2_range:
    title: "Table 2 with DVs scaled by their limits"
    rows:
      - {label: "LIM, identity", analysis: flexibility, model: lim, transform: identity, published: 0.1319}
      - {label: "FLMP, identity", analysis: flexibility, model: flmp, transform: identity, published: 0.1794}
      - {label: "SDT, identity", analysis: flexibility, model: sdt, transform: identity, published: 0.1692}
      - {label: "LIM, probit", analysis: flexibility, model: lim, transform: probit, published: 0.2199,
         note: "Published values divide transformed DVs by their maximum."}
      - {label: "FLMP, probit", analysis: flexibility, model: flmp, transform: probit, published: 0.5008}
      - {label: "SDT, probit", analysis: flexibility, model: sdt, transform: probit, published: 0.2926}
      - {label: "LIM, logit", analysis: flexibility, model: lim, transform: logit, published: 0.2016}
      - {label: "FLMP, logit", analysis: flexibility, model: flmp, transform: logit, published: 0.3907}
      - {label: "SDT, logit", analysis: flexibility, model: sdt, transform: logit, published: 0.2273}
      - {label: "LIM, exp", analysis: flexibility, model: lim, transform: exp, published: 0.0385}
      - {label: "FLMP, exp", analysis: flexibility, model: flmp, transform: exp, published: 0.06,
         note: "FLMP stays above SDT: the paper's reversal is gone."}
      - {label: "SDT, exp", analysis: flexibility, model: sdt, transform: exp, published: 0.063}
