"""A score for each class, from any classifier."""

from typing import Any

import numpy as np
from scipy.special import softmax

from instbench.arrays import Floats


def class_scores(model: Any, X: Floats) -> Floats:
    """Probabilities if the model has them, else a softmax of its margins, else 1 for its answer."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if hasattr(model, "decision_function"):
        margins = model.decision_function(X)
        return softmax(np.outer(margins, [-1, 1]) if margins.ndim == 1 else margins, axis=1)
    return (model.predict(X)[:, np.newaxis] == model.classes_).astype(float)
