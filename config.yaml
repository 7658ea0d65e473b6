# The settings of the reproduction. Override any of them with an overlay (--configfile FILE) or on
# the command line (--config 'seeds={curves: 50}'). docs/configuration.md has the details.
#
# A list of numbers may be written as one value, a list, or {start, stop, step}, where stop is
# inclusive.

# The datasets to study, and the suite of 143 datasets. mnist includes the PHP network experiment.
run: [suite, mnist, iris, pima, cifar10]

# blog:     as in the blog post, the parameters are selected on the test rows.
# holdout:  the parameters are selected on validation rows, which also need labels.
# few-shot: the parameters are selected on the training rows only.
# A list applies to every dataset. null: each dataset's own `protocols`, by default all three.
protocols: null

# Directories or URL prefixes to try before a file's `urls`.
mirrors: [data/bundled]
# true: never open a connection.
offline: false
# true: retry the download of an optional dataset, and fail if it is unavailable.
require_all: false

# The number of random splits.
seeds:
  search: 10 # for a search that selects one setting for all seeds; otherwise each seed is searched
  curves: 30
  long: 10 # at a dataset's long_counts
  above_100: 3 # at long_counts above 100 per class
  softmax: 10

# The blog's grid of 1,881 parameter settings. A dataset's `search` section overrides these keys.
# All but scaling and job_seconds also set the neurons of the suite and of gls-cv; map, max_steps and
# epsilon set those of gls-ensemble.
search:
  b: { start: 0.05, stop: 0.95, step: 0.05 }
  q: { start: 0.00, stop: 0.98, step: 0.01 }
  epsilon: [0.1]
  scaling: [global] # global, per-feature, or both
  map: skew-tent # or skew-binary, logistic, or a custom map as module:function
  max_steps: 10000 # a neuron whose orbit has not covered [0, 1) by then is silent
  job_seconds: 5 # the target duration of a search job; it does not affect results

# The baselines, in addition to the no-neuron ablation.
rivals:
  - no-neuron-tuned
  - nearest-centroid
  - nearest-neighbour
  - php-network
  - logistic-regression
  - svm
  - decision-tree
  - neural-network
  - logistic-same-labels # trains on holdout's validation rows too
  - lda
  - extra-trees
  - gls-ensemble

# Also score every parameter setting on holdout's test rows, to measure the selection bias. A
# dataset opts out with its own `tuning_cost: false`.
tuning_cost: true

# A dataset in `run` to fit a model on, with all its rows, as results/model.json.
model: null

# true: add the chaos ablations and the blog's open questions to the report. Their settings, and the
# follow-up papers', are at the end of this file.
extended: false

# The PHP network, trained on all of MNIST.
softmax:
  steps: 1000
  batch_size: 100
  rate: 0.5

# Counts and sizes are rows per class.
datasets:
  mnist:
    title: MNIST
    credit: LeCun, Cortes and Burges
    format: idx
    read: { repeats: keep } # here and below: the published splits count every row
    files:
      # gunzip: the checksum is of the content after decompression.
      images:
        name: train-images-idx3-ubyte.gz
        sha256: ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db
        gunzip: true
        urls:
          - https://ossci-datasets.s3.amazonaws.com/mnist/train-images-idx3-ubyte.gz
          - https://storage.googleapis.com/cvdf-datasets/mnist/train-images-idx3-ubyte.gz
          - https://raw.githubusercontent.com/AndrewCarterUK/mnist-neural-network-plain-php/44600a25c03266ce430d02f4df0b14221ea878cc/data/train-images-idx3-ubyte
      labels:
        name: train-labels-idx1-ubyte.gz
        sha256: 65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5
        gunzip: true
        urls:
          - https://ossci-datasets.s3.amazonaws.com/mnist/train-labels-idx1-ubyte.gz
          - https://storage.googleapis.com/cvdf-datasets/mnist/train-labels-idx1-ubyte.gz
          - https://raw.githubusercontent.com/AndrewCarterUK/mnist-neural-network-plain-php/44600a25c03266ce430d02f4df0b14221ea878cc/data/train-labels-idx1-ubyte
      test_images:
        name: t10k-images-idx3-ubyte.gz
        sha256: 0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7
        gunzip: true
        urls:
          - https://ossci-datasets.s3.amazonaws.com/mnist/t10k-images-idx3-ubyte.gz
          - https://storage.googleapis.com/cvdf-datasets/mnist/t10k-images-idx3-ubyte.gz
          - https://raw.githubusercontent.com/AndrewCarterUK/mnist-neural-network-plain-php/44600a25c03266ce430d02f4df0b14221ea878cc/data/t10k-images-idx3-ubyte
      test_labels:
        name: t10k-labels-idx1-ubyte.gz
        sha256: ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2
        gunzip: true
        urls:
          - https://ossci-datasets.s3.amazonaws.com/mnist/t10k-labels-idx1-ubyte.gz
          - https://storage.googleapis.com/cvdf-datasets/mnist/t10k-labels-idx1-ubyte.gz
          - https://raw.githubusercontent.com/AndrewCarterUK/mnist-neural-network-plain-php/44600a25c03266ce430d02f4df0b14221ea878cc/data/t10k-labels-idx1-ubyte
    # Used to size the jobs, and to reject too large a count before any job runs.
    size: { rows: 70000, features: 784, classes: 10, smallest_class: 5421 }
    split: shared # all seeds have the same validation and test rows
    counts: { start: 1, stop: 25 }
    long_counts: [50, 200] # additional training sizes, with fewer seeds
    rivals_at: [1, 2, 3, 5]
    rival_seeds: 10
    tuning_cost: false
    worst_cell: true # also plot the worst parameter setting, the blog's "unlucky" q
    primary: { protocol: few-shot, samples_per_class: 5, rival: no-neuron-tuned }
    blog:
      test: 500
      overlap: true # training rows are sampled with replacement, and may be test rows
      search_at: [21]
      # The baselines that the claims name.
      rivals: [nearest-neighbour, logistic-regression, svm, decision-tree, neural-network]
      rivals_at: [1, 3, 5, 7, 200]
      extra_baselines: [svm-2019] # in addition to `rivals`, for the paper's main claim
      draws: 150 # splits for testing a source's single-run scores; fewer cannot refute one
      # Accuracy in percent at 1, 2, ... samples per class, read from the blog's figure.
      curve: [44.1, 58.7, 58.3, 56.1, 69.7, 64.3, 69.2, 70.0, 70.0, 71.8, 73.1, 71.6, 72.5,
              72.0, 74.7, 75.7, 73.2, 77.3, 78.1, 76.7, 76.8, 76.6, 76.3, 77.1, 77.8]
    holdout:
      validation: 500
      test: null # the official test set
      search_at: [1, 5, 21]
    few_shot:
      search_at: [2, 3, 5, 10, 21]

  iris:
    title: Iris
    credit: Fisher; the UCI copy
    files:
      table:
        name: iris.data
        sha256: 6f608b71a7317216319b4d27b4d9bc84e6abd734eda7872b71a458569e2656c0
        urls:
          - https://archive.ics.uci.edu/ml/machine-learning-databases/iris/iris.data
    read: { header: false, repeats: keep }
    size: { rows: 150, features: 4, classes: 3, smallest_class: 50 }
    counts: { start: 1, stop: 10 }
    rivals_at: [1, 2, 3, 5]
    blog_cell: { b: 0.55, q: 0.50 }
    primary: { protocol: few-shot, samples_per_class: 5, rival: no-neuron-tuned }
    blog:
      test: 40
      search_test: 45
      search_at: [5]
      rivals: [nearest-neighbour, logistic-regression, svm, decision-tree] # a subset of `rivals`
      rivals_at: [1, 3, 5, 7]
      draws: 300
      curve: [79.2, 95.0, 82.5, 95.0, 92.5, 90.8, 92.5, 88.3, 81.7, 89.2]
    holdout: { validation: 15, test: 25, search_at: all }
    few_shot: { search_at: all }

  pima:
    title: Pima
    credit: US National Institute of Diabetes and Digestive and Kidney Diseases
    note: >-
      The test rows have both classes in equal numbers, although the data do not. Many zeros in
      this table mean "not measured"; they are used as they stand, as the blog used them.
    files:
      table:
        name: pima-indians-diabetes.csv
        sha256: 6bfe5d0f379d17a0e0819b996407e3c09bf80febd4287f2ed212190dfff154af
        urls:
          - https://raw.githubusercontent.com/jbrownlee/Datasets/d20fcb6402ae34e653d4513b00f39257bb37ed7f/pima-indians-diabetes.csv
    read: { header: false, repeats: keep }
    size: { rows: 768, features: 8, classes: 2, smallest_class: 268 }
    counts: { start: 1, stop: 20 }
    rivals_at: [1, 2, 3, 5]
    blog_cell: { b: 0.78, q: 0.47 }
    primary: { protocol: few-shot, samples_per_class: 5, rival: no-neuron-tuned }
    blog:
      test: 50
      search_at: [15]
      draws: 300
      curve: [58, 71, 76, 51, 65, 64, 72, 68, 64, 65, 67, 71, 71, 71, 75, 59, 44, 69, 69, 68]
    holdout: { validation: 100, test: 148, search_at: all }
    few_shot: { search_at: all }

  cifar10:
    title: CIFAR-10
    credit: Krizhevsky, Nair and Hinton
    optional: true # if it is unavailable, the run continues and reports that
    format: cifar
    read: { repeats: keep }
    files:
      archive:
        name: cifar-10-binary.tar.gz
        sha256: c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd
        urls:
          - https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz
    size: { rows: 60000, features: 3072, classes: 10, smallest_class: 5000 }
    split: shared
    counts: { start: 1, stop: 25 }
    protocols: [blog, few-shot]
    rivals_at: [2, 5]
    rival_seeds: 5
    tuning_cost: false
    primary: { protocol: few-shot, samples_per_class: 5, rival: no-neuron-tuned }
    blog: { test: 500, overlap: true, search_at: [21], draws: 150 }
    holdout: { validation: 500, test: null, search_at: [21] }
    few_shot: { search_at: [2, 5, 21] }

# The suite: few-shot learning on many tabular datasets. docs/suite.md describes it.
suite:
  # The ensemble was developed on explore. The first plan tests on confirm, and the second, which
  # gives the headline, on replication.
  parts: [explore, confirm, replication]
  tables: null # or a list of names, to run only those
  counts: null # a list, or null: the plans' 5, and in `luroth benchmark` 2, 5 and 20
  seeds: 10
  test_per_class: 200 # a maximum: a small class is tested on all but its 20 training rows
  # The baselines, in addition to the plans' models and the ablations. random-forest is another.
  rivals:
    - no-neuron-tuned
    - nearest-centroid
    - nearest-neighbour
    - logistic-regression
    - lda
    - svm
    - extra-trees
  # The parts that also get the published variants, the ensemble's chaos ablations and `epsilon`.
  variant_parts: []
  # Accuracy against epsilon, at 5 per class.
  epsilon: [0.02, 0.05, 0.1, 0.2, 0.3]
  epsilon_seeds: 3

# What `luroth benchmark` sets, with `run: [benchmark]`: see docs/benchmark.md. `suite` selects its
# datasets, sample sizes and seeds.
benchmark:
  classifiers: {} # by name, each as an entry of `methods`
  maps: {} # by name, each as module:function
  data: {} # your own tables by name, each with a `path` and optional `read` options
  recompute: false # true: score the built-in methods, in place of reading their shipped scores

# The chaos ablation: repeat each dataset's search with random sequences instead of orbits.
chaos:
  protocols: [holdout, few-shot]
  noises: 5 # the number of sets of random orbits; each needs a full search
  best_share: 0.05 # the fraction of parameter settings in each of the best and worst groups
  changed_share: 0.001 # a step function is changed if it differs on a larger fraction of [0, 1)

# The blog's open questions. Each runs on those of its datasets that are in `run`; null drops one.
# A dataset may set `validation` and `test` (by default its holdout's), `seeds` (at most
# seeds.curves), and `scaling`: the candidates for GLS and the ablation (by default global).
questions:
  grid: # coarser than the blog's, since every seed searches it at every level
    b: { start: 0.05, stop: 0.95, step: 0.05 }
    q: { start: 0.01, stop: 0.97, step: 0.04 }
    epsilon: 0.1
  contrast:
    fade: [0, 0.2, 0.4, 0.6, 0.8] # the weight of the clutter in each pixel
    clutter_patches: 7 # the number of random grey squares along each side of the clutter
    samples_per_class: 21
    datasets:
      mnist: { validation: 200, seeds: 10 }
  position:
    shift: [0, 1, 2, 4, 6] # the maximum shift in pixels, along each axis
    samples_per_class: 21
    datasets:
      mnist: { validation: 200, seeds: 10 }
  skew:
    ratio: [1, 2, 5, 10, 25, 50] # half of the classes keep 1 / ratio of their labelled rows
    samples_per_class: 50 # of a majority class; each ratio must divide it
    datasets:
      mnist: { validation: 200, test: 500, seeds: 10 }
      pima: { validation: 100, test: 118, scaling: [global, per-feature] }
  q_per_neuron:
    samples_per_class: [2, 5, 10]
    sweeps: 3 # the number of coordinate ascent passes over the neurons' q
    datasets:
      iris: { scaling: [global, per-feature] }
      pima: { scaling: [global, per-feature] }

# The follow-up papers. `published` and `confusion` are their claims, which the run is compared with.
follow_ups:
  in_report: false # workflow/studies/follow-ups.yaml sets this
  run: [iris, ionosphere, wine, banknote, haberman, breast-cancer, heart, seeds]
  splits: 30 # additional splits, with the scaling fitted on their training rows
  tolerance: 1.0e-12 # the maximum absolute difference of a reproduced score
  papers:
    cfx: # Sethi, Nagaraj and Harikrishnan, arXiv 2205.06742
      title: CFX study
      metric: macro_f1
      neuron: { map: skew-tent, max_steps: 10000, features: [rate, energy, time, entropy] }
      scaling: per-feature
      range_from: each-part # the training rows and the test rows are scaled separately
      test_share: 0.2
      random_state: 42 # of scikit-learn's train_test_split
      results:
        iris: { q: 0.141, b: 0.499, epsilon: 0.147, published: 1.0 }
        ionosphere: { q: 0.68, b: 0.969, epsilon: 0.164, published: 0.859776168531929 }
        wine: { q: 0.79, b: 0.499, epsilon: 0.262, published: 0.9761600681140911 }
        banknote: { q: 0.08, b: 0.25, epsilon: 0.233, published: 0.844758064516129 }
        haberman: { q: 0.81, b: 0.14, epsilon: 0.003, published: 0.5602836879432624 }
        breast-cancer: { q: 0.93, b: 0.49, epsilon: 0.159, published: 0.9271099744245523 }
        heart: { q: 0.08, b: 0.06, epsilon: 0.162, published: 0.7375 }
        seeds: { q: 0.02, b: 0.07, epsilon: 0.238, published: 0.8452020202020202 }
      hybrids: # a standard classifier after the neuron; null drops one
        forest:
          title: random forest
          estimator: sklearn.ensemble:RandomForestClassifier
          params: { random_state: 42 }
          results:
            iris: { q: 0.21, b: 0.969, epsilon: 0.11, params: { n_estimators: 10, max_depth: 5 }, published: 1.0 }
            ionosphere: { q: 0.21, b: 0.969, epsilon: 0.23, params: { n_estimators: 100, max_depth: 10 }, published: 0.9235078646843353 }
            wine: { q: 0.21, b: 0.969, epsilon: 0.05, params: { n_estimators: 10, max_depth: 5 }, published: 0.9432568783481562 }
            banknote: { q: 0.08, b: 0.25, epsilon: 0.233, params: { n_estimators: 100, max_depth: 7 }, published: 0.978 }
            haberman: { q: 0.81, b: 0.14, epsilon: 0.003, params: { n_estimators: 1000, max_depth: 9 }, published: 0.3980582524271845 }
            breast-cancer: { q: 0.93, b: 0.49, epsilon: 0.159, params: { n_estimators: 100, max_depth: 7 }, published: 0.9182795698924731 }
            heart: { q: 0.08, b: 0.06, epsilon: 0.17, params: { n_estimators: 10000, max_depth: 4 }, published: 0.837593984962406 }
            seeds: { q: 0.02, b: 0.07, epsilon: 0.238, params: { n_estimators: 1000, max_depth: 5 }, published: 0.8278436539306105 }
        svm:
          title: SVM
          estimator: sklearn.svm:SVC
          results:
            iris: { q: 0.21, b: 0.969, epsilon: 0.13, params: { C: 38.7 }, published: 0.9333333333333332 }
            ionosphere: { q: 0.21, b: 0.969, epsilon: 0.37, params: { C: 3.4 }, published: 0.908974358974359 }
            wine: { q: 0.21, b: 0.969, epsilon: 0.01, params: { C: 16.0 }, published: 0.8956759715380406 }
            banknote: { q: 0.08, b: 0.25, epsilon: 0.233, params: { C: 16.8 }, published: 0.978 }
            haberman: { q: 0.81, b: 0.14, epsilon: 0.003, params: { C: 15.7 }, published: 0.447415329768271 }
            breast-cancer: { q: 0.93, b: 0.49, epsilon: 0.159, params: { C: 20.3 }, published: 0.9182795698924731 }
            heart: { q: 0.08, b: 0.06, epsilon: 0.17, params: { C: 2.5 }, published: 0.8014705882352942 }
            seeds: { q: 0.02, b: 0.07, epsilon: 0.238, params: { C: 2.4 }, published: 0.8273815162135708 }
        neighbours:
          title: nearest neighbours
          estimator: sklearn.neighbors:KNeighborsClassifier
          results:
            iris: { q: 0.21, b: 0.969, epsilon: 0.12, params: { n_neighbors: 1 }, published: 0.901940842444275 }
            ionosphere: { q: 0.21, b: 0.969, epsilon: 0.11, params: { n_neighbors: 1 }, published: 0.9393162393162393 }
            wine: { q: 0.21, b: 0.969, epsilon: 0.09999999999999999, params: { n_neighbors: 1 }, published: 0.8726874657909139 }
            banknote: { q: 0.08, b: 0.25, epsilon: 0.233, params: { n_neighbors: 3 }, published: 0.9707041653350379 }
            haberman: { q: 0.81, b: 0.14, epsilon: 0.003, params: { n_neighbors: 5 }, published: 0.4553860379103098 }
            breast-cancer: { q: 0.93, b: 0.49, epsilon: 0.159, params: { n_neighbors: 1 }, published: 0.9354943011882629 }
            heart: { q: 0.08, b: 0.06, epsilon: 0.17, params: { n_neighbors: 5 }, published: 0.7391304347826086 }
            seeds: { q: 0.02, b: 0.07, epsilon: 0.238, params: { n_neighbors: 1 }, published: 0.8538159371492706 }
    chaosnet: # the authors' code for arXiv 1910.02423
      title: ChaosNet
      metric: accuracy
      neuron: { map: skew-binary, max_steps: 20000, features: [ttss] }
      scaling: global
      range_from: all
      test_share: 0.8
      random_state: 42
      samples_per_class: { start: 1, stop: 7 }
      results:
        iris:
          q: 0.6
          b: 0.9867556
          epsilon: 0.01
          published: 0.9583333333333334 # 115 of 120, at every count
          confusion: [[43, 0, 0], [0, 34, 5], [0, 0, 38]] # at the largest count
  # The CFX study's copies of seven UCI datasets. Iris is the one under `datasets`.
  tables:
    ionosphere:
      title: Ionosphere
      read: { header: false, repeats: keep }
      files:
        table:
          name: ionosphere_data.txt
          sha256: 46d52186b84e20be52918adb93e8fb9926b34795ff7504c24350ae0616a04bbd
          urls:
            - https://raw.githubusercontent.com/deeksha-sethi03/nl-imbalanced-learning/53726297a8c2b03636b2c64769073695b0c1af55/Datasets/Ionosphere/ionosphere_data.txt
    wine:
      title: Wine
      read: { header: false, label: 1, repeats: keep }
      files:
        table:
          name: wine_data.txt
          sha256: 6be6b1203f3d51df0b553a70e57b8a723cd405683958204f96d23d7cd6aea659
          urls:
            - https://raw.githubusercontent.com/deeksha-sethi03/nl-imbalanced-learning/53726297a8c2b03636b2c64769073695b0c1af55/Datasets/Wine/wine_data.txt
    banknote:
      title: Banknote
      read: { header: false, repeats: keep }
      files:
        table:
          name: data_banknote_authentication.txt
          sha256: 564ac22b61d87388b1662adee2867e5d382aae78afb0bf5d6745c1a843174b8e
          urls:
            - https://raw.githubusercontent.com/deeksha-sethi03/nl-imbalanced-learning/53726297a8c2b03636b2c64769073695b0c1af55/Datasets/Bank%20Note%20Authentication/data_banknote_authentication.txt
    haberman:
      title: Haberman
      read: { header: false, repeats: keep }
      files:
        table:
          name: haberman.txt
          sha256: b4b7a32586a5668f9f4d6dc8be9d1bc8cd4822523affb1f6b5bfc350681ef3e2
          urls:
            - https://raw.githubusercontent.com/deeksha-sethi03/nl-imbalanced-learning/53726297a8c2b03636b2c64769073695b0c1af55/Datasets/Haberman/haberman.txt
    breast-cancer:
      title: Breast cancer
      read: { header: false, label: 2, ignore: [1], repeats: keep }
      files:
        table:
          name: breast-cancer-wisconsin.txt
          sha256: d606af411f3e5be8a317a5a8b652b425aaf0ff38ca683d5327ffff94c3695f4a
          urls:
            - https://raw.githubusercontent.com/deeksha-sethi03/nl-imbalanced-learning/53726297a8c2b03636b2c64769073695b0c1af55/Datasets/Breast%20Cancer%20Wisconsin/breast-cancer-wisconsin.txt
    heart:
      title: Statlog heart
      read: { header: false, repeats: keep }
      files:
        table:
          name: heart.txt
          sha256: f5f3b4204c285bafadd85cb735f38b47689f2be7047feb172dcbeab648110bf9
          urls:
            - https://raw.githubusercontent.com/deeksha-sethi03/nl-imbalanced-learning/53726297a8c2b03636b2c64769073695b0c1af55/Datasets/Statlog/heart.txt
    seeds:
      title: Seeds
      read: { header: false, repeats: keep }
      files:
        table:
          name: seeds_dataset.txt
          sha256: bbd187ff4bbb1d4891796f9a361b43b4c02696258740268befd2b4ee70789b9b
          urls:
            - https://raw.githubusercontent.com/deeksha-sethi03/nl-imbalanced-learning/53726297a8c2b03636b2c64769073695b0c1af55/Datasets/Seeds/seeds_dataset.txt
