model: enzyme.kin
data: enzyme.csv
initial: {S: 10, P: 0}
steps:
  - fit
  - profile
  - sample
  - predict: {select: [P]}
