model: pathway.kin
data: samples.csv
seed: 1
steps:
  - perturbation: {}
