model: repressilator.ode
parameters:
  alpha: [1, 1000]
  beta: [0.05, 5]
  leak: [0.001, 1]
  n: {bounds: [1, 3], scale: linear}
objective:
  oscillation: {output: p1, period: [30, 45], amplitude: {min: 10}, end: 400}
tolerances: {rtol: 1.0e-5}
seed: 1
steps:
  - fit: {optimizer: pso, max_evaluations: 800}
  - robustness: {draws: 2000, samples: 200, precision: 0.3}
  - scan: {parameters: [alpha, beta], points: 24}
  - compare-designs:
      draws: 2000
      precision: 0.3
      designs:
        repressilator: {}
        five-ring:
          model: five-ring.ode
          parameters:
            strength: [1, 1000]
            decay: [0.05, 5]
            h: {bounds: [1, 3], scale: linear}
          objective.oscillation.output: A
