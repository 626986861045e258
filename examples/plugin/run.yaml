# After `pip install examples/plugin`: ratecraft run examples/plugin/run.yaml
model: pinene.flows
data: ../pinene/pinene.csv
initial: {pinene: 100}
objective: least-squares
steps:
  - fit: {optimizer: cross-entropy, rounds: 30}
