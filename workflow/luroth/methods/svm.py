"""A support vector machine."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._distances import generate_batch_slices
from luroth.methods._margins import build_rbf_kernel, compute_pairwise_margins
from luroth.methods._scaled import SklearnMethod, derive_random_state
from luroth.utils.arrays import Array, Floats, Ints


class SVMMethod(SklearnMethod):
    title = "SVM"

    description = (
        "RBF kernel, C = 10, gamma = 1 / (features x variance). Above 2,000 training rows it "
        "takes at most 50 principal components."
    )

    def build_classifier(self, training_data: TrainingData, params: Params) -> Any:
        """Return an RBF SVM. Above 50 features it uses PCA or a precomputed kernel, for speed."""
        from sklearn.decomposition import PCA
        from sklearn.svm import SVC

        row_count, feature_count = training_data.train.values.shape
        if feature_count <= 50:
            return SVC(C=10)
        if row_count > 2000:
            return HighDimensionalSVC(
                SVC(C=10), PCA(50, random_state=derive_random_state(training_data, "svm"))
            )
        return HighDimensionalSVC(SVC(C=10, kernel="precomputed"), None)


@dataclass
class HighDimensionalSVC:
    """scikit-learn's SVC with the kernel computed by BLAS, which is much faster than libsvm."""

    svc: Any
    projection: Any
    gamma: float | None = None  # None: computed from the training rows

    def fit(self, rows: Array, labels: Ints, sample_weight: Array | None = None) -> None:
        if self.projection:
            self.projection.fit(rows)
        rows = self._apply_projection(rows)
        self.gamma_ = self.gamma or compute_gamma(rows)
        svc_input = rows if self.projection else build_rbf_kernel(rows, self.gamma_)(rows)
        self.svc.fit(svc_input, labels, sample_weight)
        self.support_vectors_ = rows[self.svc.support_]
        self.labels_ = np.searchsorted(self.svc.classes_, labels[self.svc.support_])

    def predict(self, rows: Array) -> Ints:
        """Predict by one-vs-one voting; ties go to the first class."""
        rows = self._apply_projection(rows)
        kernel = build_rbf_kernel(self.support_vectors_, self.gamma_)
        votes = np.zeros((len(self.svc.classes_), len(rows)), dtype=np.int64)
        for batch_slice in generate_batch_slices(len(rows), len(self.support_vectors_) // 8):
            for a, b, margin in compute_pairwise_margins(
                kernel(rows[batch_slice]), self.labels_, *extract_dual_coefficients(self.svc)
            ):
                votes[a, batch_slice] += margin > 0
                votes[b, batch_slice] += margin <= 0
        return np.asarray(self.svc.classes_[votes.argmax(axis=0)])

    def _apply_projection(self, rows: Array) -> Array:
        return self.projection.transform(rows).astype(np.float64) if self.projection else rows


def compute_gamma(rows: Array) -> float:
    """Return the RBF kernel coefficient, as scikit-learn's gamma="scale" does."""
    return 1 / (int(rows.shape[1]) * (float(rows.var()) or 1.0))


def extract_dual_coefficients(svc: Any) -> tuple[Floats, Floats]:
    """Return a fitted SVC's dual coefficients and intercepts, with libsvm's signs."""
    sign = -1 if len(svc.classes_) == 2 else 1  # scikit-learn negates them for two classes
    return sign * svc.dual_coef_, sign * svc.intercept_


METHOD = SVMMethod()
