model: s-system.ode
data: s-system.csv
steps: [ranges, fit]
