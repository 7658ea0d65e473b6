"""The PHP network as a baseline: its softmax regression, on the same training rows."""

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._scaled import UntunedMethod, derive_random_state
from luroth.utils import seeds
from luroth.utils.arrays import Array, Ints


class PhpNetwork(UntunedMethod):
    title = "PHP network"
    inline_title = "the PHP network"
    description = (
        "Softmax regression: 1,000 steps at rate 0.5, on batches of at most 100 from a seeded "
        "shuffle."
    )

    def build_classifier(self, training_data: TrainingData, params: Params) -> "_SoftmaxClassifier":
        return _SoftmaxClassifier(derive_random_state(training_data, "php-network"))


class _SoftmaxClassifier:
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def fit(self, rows: Array, labels: Ints) -> None:
        """Train for 1,000 steps at rate 0.5 on batches of 100, and keep the final weights."""
        from luroth._kernels.softmax import SparseBatches, initialize_weights, train_softmax

        order = seeds.generate_permutation(len(rows), "shuffle", self.seed)
        initial_weights = initialize_weights(
            rows.shape[1], int(labels.max()) + 1, "weights", self.seed
        )
        # train_softmax returns (losses, weights by step).
        self.weights_ = train_softmax(
            SparseBatches(rows[order], labels[order], 100), initial_weights, 1000, 0.5
        )[1][-1]

    def predict(self, rows: Array) -> Ints:
        from luroth._kernels.softmax import predict_softmax

        return predict_softmax(rows, self.weights_)


METHOD = PhpNetwork()
