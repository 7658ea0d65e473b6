# The suite alone: every method on every part, with more sample counts and three times the seeds.
run: [suite]
suite:
  counts: [2, 3, 5, 7, 10, 15, 20]
  seeds: 30
  rivals:
    - no-neuron-tuned
    - nearest-centroid
    - nearest-neighbour
    - logistic-regression
    - lda
    - svm
    - extra-trees
    - random-forest
  variant_parts: [explore, confirm, replication]
  epsilon_seeds: 10
