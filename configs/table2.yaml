# Table 2 of Evans, Howard, Heathcote & Brown: MFA of three perception models under four transforms.
title: "Evans et al., Table 2: perception models"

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
    normalize: max

tables:
  table2:
    title: "Complexity of perception models under transforms (Table 2 of Evans et al.)"
    rows:
      - {label: "LIM, identity", analysis: flexibility, model: lim, transform: identity, published: 0.1319,
         note: "Inferred: grids start at 0.01, not 0."}
      - {label: "FLMP, identity", analysis: flexibility, model: flmp, transform: identity, published: 0.1794}
      - {label: "SDT, identity", analysis: flexibility, model: sdt, transform: identity, published: 0.1692}
      - {label: "LIM, probit", analysis: flexibility, model: lim, transform: probit, published: 0.2199}
      - {label: "FLMP, probit", analysis: flexibility, model: flmp, transform: probit, published: 0.5008,
         note: "Many DVs lie on a cell's edge, where rounding noise can add cells."}
      - {label: "SDT, probit", analysis: flexibility, model: sdt, transform: probit, published: 0.2926,
         note: "Many DVs lie on a cell's edge, where rounding noise can add cells."}
      - {label: "LIM, logit", analysis: flexibility, model: lim, transform: logit, published: 0.2016}
      - {label: "FLMP, logit", analysis: flexibility, model: flmp, transform: logit, published: 0.3907,
         note: "Many DVs lie on a cell's edge, where rounding noise can add cells."}
      - {label: "SDT, logit", analysis: flexibility, model: sdt, transform: logit, published: 0.2273,
         note: "Many DVs lie on a cell's edge, where rounding noise can add cells."}
      - {label: "LIM, exp", analysis: flexibility, model: lim, transform: exp, published: 0.0385}
      - {label: "FLMP, exp", analysis: flexibility, model: flmp, transform: exp, published: 0.06}
      - {label: "SDT, exp", analysis: flexibility, model: sdt, transform: exp, published: 0.063}
