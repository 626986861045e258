model: enzyme.kin
data: enzyme.csv
initial: {S: 10}
steps:
  - fit
  - profile
  - sample
  - predict: {select: [P]}
