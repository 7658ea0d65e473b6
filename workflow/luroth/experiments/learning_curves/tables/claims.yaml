# The sources' claims. Each names a `statistic` in claim_statistics.py, with its `arguments`.
#
# Its `kind` follows from what the source says, and determines how it is evaluated:
#
#   result:  a score or best setting that the source got from one run. It is reached if more
#            than 2.5% of our splits meet the rule, and reproduced only if more than half do. If
#            the 95% interval of that fraction crosses 2.5%, it is inconclusive.
#   general: how the method behaves, or compares. The 95% interval of our mean must meet the rule.
#            If it does so only in part, that is inconclusive.
#   fact:    a count or a bound, with no interval.
#
# Its `rule` is above, below, equals or about, which allows 2 points each way; about-or-above and
# about-or-below allow them one way. It applies to `claimed`, the source's own number, or where the
# source gives none to a `boundary` of ours. Both are fractions unless `unit` says otherwise.
#
#   central:       it says how well the method learns from few rows; the rest are secondary claims.
#   from_plot:     its number was read off a figure.
#   beyond_source: our test goes outside the range that the source tried.
#
# The rules were set with results in view, so they are not pre-registered.

- id: mnist-70-above-5
  source: paper, via the blog
  claim: On MNIST, more than 5 samples per class give over 70%.
  dataset: mnist
  statistic: get_split_accuracies
  arguments: { model: gls, samples_per_class: 6 }
  measures: Each draw's accuracy at 6 per class, the least count that the claim covers.
  kind: result
  rule: above
  claimed: 0.70
  central: true

- id: mnist-80-at-20
  source: paper, via the blog
  claim: On MNIST, some 20 samples per class give about 80%.
  dataset: mnist
  statistic: get_split_accuracies
  arguments: { model: gls, samples_per_class: 20 }
  measures: Each draw's accuracy at 20 per class.
  kind: result
  rule: about
  claimed: 0.80
  central: true

- id: mnist-75-at-20
  source: blog
  claim: On MNIST, 20 or more samples per class give over 75%.
  dataset: mnist
  statistic: get_split_accuracies
  arguments: { model: gls, samples_per_class: 20 }
  measures: Each draw's accuracy at 20 per class, the least count that the claim covers.
  kind: result
  rule: above
  claimed: 0.75
  central: true

- id: mnist-peak-78
  source: blog
  claim: The best accuracy on MNIST is about 78%.
  dataset: mnist
  statistic: compute_curve_maximum
  arguments: { model: gls, max_samples_per_class: 25 }
  measures: Each draw's best accuracy along its curve, up to 25 per class.
  kind: result
  rule: about
  claimed: 0.78
  central: true

- id: mnist-plateau
  source: blog
  claim: On MNIST, accuracy levels off past 20 samples per class.
  dataset: mnist
  statistic: estimate_accuracy_gain
  arguments: { model: gls, start: 20, end: 50 }
  measures: >-
    The gain from 20 to 50 per class; level means within 2 points of none. The blog's curve ends
    at 25.
  kind: general
  rule: about
  boundary: 0
  unit: difference
  central: false
  beyond_source: true

- id: mnist-overlap
  source: blog
  claim: At most 4.2% of the MNIST test rows are also training rows.
  dataset: mnist
  statistic: compute_max_overlap
  arguments: { model: gls, samples_per_class: 21 }
  measures: The greatest share in any draw, at 21 per class.
  kind: fact
  rule: below
  claimed: 0.042
  central: false

- id: mnist-q-sensitive
  source: blog
  claim: On MNIST, a slight change of q can give a wholly different result.
  dataset: mnist
  statistic: estimate_max_adjacent_difference
  arguments: { samples_per_class: 21, step: 0.01 }
  measures: >-
    Each draw's greatest change when q moves by 0.01; wholly different means over 20 points.
  kind: general
  rule: above
  boundary: 0.20
  unit: difference
  central: false

- id: mnist-bad-q
  source: blog
  claim: On MNIST, an unlucky q gives about 20% at most.
  dataset: mnist
  statistic: compute_curve_maximum
  arguments: { model: gls-worst, max_samples_per_class: 25 }
  measures: Each draw's best accuracy along its curve, with the worst cell.
  kind: result
  rule: about-or-below
  claimed: 0.20
  central: false

- id: mnist-some-q-works
  source: paper, via the blog
  claim: On MNIST, although some values of q fail, there is always one that works.
  dataset: mnist
  statistic: estimate_worst_b_accuracy
  arguments: { samples_per_class: 21 }
  measures: >-
    Each draw's accuracy at 21 per class, with the best q for the least favourable b; to work is
    to pass the paper's own 70%.
  kind: general
  rule: above
  boundary: 0.70
  central: false

- id: iris-peak-98
  source: blog
  claim: The search on Iris peaks near 98.5%.
  dataset: iris
  statistic: compute_search_maximum
  arguments: { samples_per_class: 5 }
  measures: Each draw's best cell, at 5 per class.
  kind: result
  rule: about
  claimed: 0.985
  central: true

- id: iris-best-cell
  source: blog
  claim: In the search on Iris, b = 0.55 and q = 0.50 is one of the best cells.
  dataset: iris
  statistic: compute_difference_from_best
  arguments: { samples_per_class: 5, b: 0.55, q: 0.50 }
  measures: Its accuracy less that of each draw's best cell; within 2 points matches it.
  kind: result
  rule: about
  boundary: 0
  unit: difference
  central: false

- id: iris-declines
  source: blog
  claim: On Iris, accuracy falls with more than 5 samples per class.
  dataset: iris
  statistic: estimate_accuracy_gain
  arguments: { model: gls-blog, start: 5, end: 10 }
  measures: The gain from 5 to 10 per class, with the blog's cell.
  kind: general
  rule: below
  boundary: 0
  unit: difference
  central: false

- id: iris-95-at-2
  source: paper's abstract
  claim: On Iris, 2 samples per class give up to 95.8%.
  dataset: iris
  statistic: get_split_accuracies
  arguments: { model: gls, samples_per_class: 2 }
  measures: Each draw's accuracy at 2 per class.
  kind: result
  rule: above
  claimed: 0.958
  central: true

- id: iris-comparable-ml
  source: paper's abstract
  claim: On Iris, GLS is comparable with classical methods.
  dataset: iris
  statistic: estimate_min_difference
  arguments:
    baselines: &classical [nearest-neighbour, logistic-regression, svm, decision-tree]
    sample_sizes: [1, 3, 5, 7]
  measures: >-
    GLS's least lead over nearest neighbour, logistic regression, SVM and a decision tree, at 1, 3, 5
    or 7 per class.
  kind: general
  rule: about-or-above
  boundary: 0
  unit: difference
  central: true

- id: cifar-peak-30
  source: blog
  claim: The best accuracy on CIFAR-10 is about 30%.
  dataset: cifar10
  statistic: compute_curve_maximum
  arguments: { model: gls, max_samples_per_class: 25 }
  measures: Each draw's best accuracy along its curve, up to 25 per class.
  kind: result
  rule: about
  claimed: &cifar_peak 0.30
  central: true

- id: cifar-below-chance
  source: blog
  claim: On CIFAR-10, the method does worse than guessing.
  dataset: cifar10
  statistic: get_published_value
  arguments: { value: *cifar_peak }
  measures: This needs no run. The blog's own 30% is above the 10% of a guess among ten classes.
  kind: fact
  rule: below
  boundary: 0.10
  central: false

- id: pima-good-cell
  source: blog
  claim: On Pima, b = 0.78 and q = 0.47 does well, with 75% at 15 samples per class.
  dataset: pima
  statistic: get_split_accuracies
  arguments: { model: gls-blog, samples_per_class: 15 }
  measures: Each draw's accuracy with that cell, at 15 per class.
  kind: result
  rule: above
  claimed: 0.75
  central: true
  from_plot: true

- id: pima-class-sizes
  source: blog
  claim: Pima's classes have 500 and 267 rows.
  dataset: pima
  statistic: get_min_class_size
  measures: The rows of the smaller class.
  kind: fact
  rule: equals
  claimed: 267
  unit: rows
  central: false

- id: softmax-92
  source: PHP network
  claim: Softmax regression can reach about 92% on MNIST in 1,000 steps.
  dataset: mnist
  protocol: official test set
  statistic: get_softmax_accuracies
  arguments: { step: 1000 }
  measures: Each run's test accuracy after step 1,000.
  kind: result
  rule: about
  claimed: 0.92
  central: false

- id: mnist-beats-ml
  source: paper's abstract
  claim: On MNIST, GLS beats classical methods with up to 7 samples per class (with our SVM).
  dataset: mnist
  statistic: estimate_min_difference
  arguments: { baselines: *classical, sample_sizes: [1, 3, 5, 7] }
  measures: >-
    GLS's least lead over nearest neighbour, logistic regression, SVM and a decision tree, at 1, 3, 5
    or 7 per class.
  kind: general
  rule: above
  boundary: 0
  unit: difference
  central: true

- id: mnist-beats-ml-2019
  source: paper's abstract
  claim: On MNIST, GLS beats classical methods with up to 7 samples per class (with the SVM of 2019).
  dataset: mnist
  statistic: estimate_min_difference
  arguments:
    baselines: [nearest-neighbour, logistic-regression, svm-2019, decision-tree]
    sample_sizes: [1, 3, 5, 7]
  measures: >-
    GLS's least lead over nearest neighbour, logistic regression, a decision tree and an SVM with
    scikit-learn's defaults of May 2019, at 1, 3, 5 or 7 per class. The paper's own settings are not
    known.
  kind: general
  rule: above
  boundary: 0
  unit: difference
  central: true

- id: mnist-matches-dl
  source: paper's abstract
  claim: On MNIST, GLS matches a neural network with up to 7 samples per class.
  dataset: mnist
  statistic: estimate_min_difference
  arguments: { baselines: [neural-network], sample_sizes: [1, 3, 5, 7] }
  measures: GLS's least lead over a small neural network, at 1, 3, 5 or 7 per class.
  kind: general
  rule: about-or-above
  boundary: 0
  unit: difference
  central: true

- id: mnist-dl-overtakes
  source: paper, via the blog
  claim: On MNIST, a neural network does better than GLS with more samples.
  dataset: mnist
  statistic: estimate_min_difference
  arguments: { baselines: [neural-network], sample_sizes: [200] }
  measures: GLS's lead over a small neural network, at 200 per class.
  kind: general
  rule: below
  boundary: 0
  unit: difference
  central: false
