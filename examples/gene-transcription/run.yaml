model: gene-transcription.kin
data: gene-transcription.csv
steps: [ranges, fit]
