"""A user's module and datasets, for the tests of `luroth benchmark`."""

import numpy as np
import pandas as pd

USER_MODULE = """
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

class Bayes(GaussianNB):
    pass

def build_pipeline():
    return make_pipeline(MinMaxScaler(), KNeighborsClassifier(1))

def parabola(z, b):
    return 4 * z * (1 - z)

def unbounded(z, b):
    return z + 1

def exit_process(z=0, b=0):
    raise SystemExit(0)

svm = Bayes
pipeline = build_pipeline()
"""


def write_dataset(path, class_sizes=(40, 40), feature_count=3):
    """Write a CSV file whose first column, `y`, has classes of `class_sizes` rows."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(len(class_sizes)), class_sizes))
    values = rng.normal(size=(len(labels), feature_count)) + labels[:, None]
    frame = pd.DataFrame(values).add_prefix("x")
    frame.insert(0, "y", [f"class-{label}" for label in labels])
    frame.to_csv(path, index=False)
