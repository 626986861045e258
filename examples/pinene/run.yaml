model: pinene.kin
data: pinene.csv
initial: {pinene: 100}
parameters:
  k1: {bounds: [1e-8, 1]}
  k2: {bounds: [1e-8, 1]}
  k3: {bounds: [1e-8, 1]}
  k4: {bounds: [1e-8, 1]}
  k5: {bounds: [1e-8, 1]}
objective: least-squares
seed: 1
steps:
  - fit: {}
