model: toggle.ode
parameters:
  a1: [1, 100]
  a2: [1, 100]
  n: {bounds: [1.5, 3], scale: linear}
objective:
  temporal-logic:
    specification: always[0, 10](V > 2*U) and eventually[10, 20](always[0, 30](U > 2*V))
seed: 1
steps:
  - robustness: {}
  - synthesis: {}
  - sensitivity: {}
  - scan: {parameters: [a1, a2]}
