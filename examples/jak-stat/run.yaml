model: jak-stat.ode
data: jak-stat.csv
inputs:
  u: {column: pEpoR}
observables:
  pSTAT: s1*(x2 + 2*x3)
  tSTAT: s2*(x1 + x2 + 2*x3)
parameters:
  p1: {bounds: [1e-3, 1e3]}
  p2: {bounds: [1e-5, 1e5]}
  p3: {bounds: [1e-3, 1e3]}
  p4: {bounds: [1e-3, 1e3]}
  x1: {bounds: [1e-2, 1e2]}    # its start
  s1: {bounds: [1e-3, 1e3], start: 0.616595}
  s2: {bounds: [1e-3, 1e3], start: 0.457088}
seed: 1
steps:
  - structure
  - fit
  - profile
  - design
  - predict: {select: [pSTAT, tSTAT, 2*x3/(x1 + x2 + 2*x3)]}
