model: lotka-volterra.kin
data: lotka-volterra.csv
steps: [ranges, fit]
