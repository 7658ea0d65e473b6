# A smoke test that runs in seconds. It is too small to evaluate any claim.
run: [mnist, iris]
protocols: [blog, holdout, few-shot]
seeds: { search: 2, curves: 3, softmax: 1 }
search:
  b: [0.25, 0.55, 0.85]
  q: { start: 0.0, stop: 0.9, step: 0.1 }
rivals: [no-neuron-tuned, nearest-centroid, logistic-regression]
tuning_cost: false
softmax: { steps: 50 }
datasets:
  mnist:
    counts: [1, 2, 5]
    long_counts: []
    rivals_at: [5]
    blog: { test: 50, search_at: [5], rivals_at: [], draws: null }
    holdout: { validation: 50, search_at: [5] }
    few_shot: { search_at: [2, 5] }
  iris:
    counts: [1, 2, 5]
    blog: { rivals_at: [], draws: null }
# These apply with extended=true, or with an experiment as the target.
chaos: { noises: 2 }
questions:
  grid:
    b: [0.25, 0.55, 0.85]
    q: { start: 0.0, stop: 0.9, step: 0.1 }
  contrast:
    fade: [0, 0.6]
    datasets: &few_digits
      mnist: { validation: 50, test: 50 }
  position: { shift: [0, 4], datasets: *few_digits }
  skew: { ratio: [1, 50], datasets: *few_digits }
  q_per_neuron: { samples_per_class: [2, 5] }
follow_ups: { splits: 3 }
