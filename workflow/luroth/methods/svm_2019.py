"""An SVM with the defaults of scikit-learn before 0.22: `SVC(C=1, gamma="auto")`."""

from typing import Any

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._scaled import SklearnMethod
from luroth.methods.svm import HighDimensionalSVC


class SVM2019Method(SklearnMethod):
    title = "SVM of 2019"
    inline_title = "the SVM of 2019"
    description = (
        "RBF kernel, C = 1, gamma = 1 / features: scikit-learn's defaults when the paper appeared, "
        "in May 2019. The paper's own settings are not known."
    )

    def build_classifier(self, training_data: TrainingData, params: Params) -> Any:
        """Return an RBF SVM. Up to 2,000 training rows its kernel is precomputed, for speed."""
        from sklearn.svm import SVC

        row_count, feature_count = training_data.train.values.shape
        if row_count > 2000:
            return SVC(C=1, gamma="auto")
        return HighDimensionalSVC(SVC(C=1, kernel="precomputed"), None, gamma=1 / feature_count)


METHOD = SVM2019Method()
