model: goutsias.kin
data: goutsias.csv
steps: [ranges, fit]
