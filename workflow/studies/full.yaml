# Every parameter setting x every sample count x 30 seeds x four epsilons, under every
# protocol, with every baseline on MNIST's large training sets. Run it on a cluster.
protocols: [blog, holdout, few-shot]
seeds: { search: 30, curves: 30 }
search:
  epsilon: [0.02, 0.05, 0.1, 0.2]
  job_seconds: 30
datasets:
  mnist:
    long_counts: [50, 200, 1000]
    rivals_at: [1, 2, 3, 5, 7, 10, 21, 50, 200, 1000]
    tuning_cost: true
    blog: { search_at: all, rivals: null }
    holdout: { search_at: all }
    few_shot: { search_at: all }
  iris:
    rivals_at: [1, 2, 3, 5, 7, 10]
    # The 45 test rows of the blog's search would leave only 5 to train on, so use its curve's 40.
    blog: { search_at: all, search_test: null }
  pima:
    rivals_at: [1, 2, 3, 5, 10, 15, 20]
    blog: { search_at: all }
  cifar10:
    rivals_at: [2, 5, 21]
    tuning_cost: true
    blog: { search_at: all }
    holdout: { search_at: all }
    few_shot: { search_at: all }
