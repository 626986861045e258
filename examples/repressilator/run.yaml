model: repressilator.ode
steps:
  - discretise: {field: 2, end: 15, steps: 20}
  - infer-network
  - dynamics
