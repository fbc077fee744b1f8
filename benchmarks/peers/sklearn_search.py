"""The paper's searches with scikit-learn's own tools, on every core.

python sklearn_search.py SPLITS_WITH_FEATURES.csv loky|threading grid
python sklearn_search.py SPLITS_WITH_FEATURES.csv loky|threading forward|backward STEPS
"""

import csv
import json
import sys

import numpy as np
from joblib import parallel_config
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def right_answers(model: object, X: np.ndarray, y: np.ndarray) -> int:
    return int((model.predict(X) == y).sum())


table, backend, search, *steps = sys.argv[1:]
with open(table, newline="") as file:
    rows = list(csv.DictReader(file))
names = [name for name in rows[0] if name.startswith("peaks10.")]
X = np.array([[row[name] for name in names] for row in rows], float)
y = np.unique([row["label"] for row in rows], return_inverse=True)[1]
model = make_pipeline(StandardScaler(), SVC(kernel="poly", C=0.1, gamma=1, degree=2))
common = {"cv": PredefinedSplit([int(row["cv"]) for row in rows]), "scoring": right_answers}
with parallel_config(backend, n_jobs=-1):
    if search == "grid":
        grid = {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [0.5, 1, 2], "svc__degree": [2, 3, 4]}
        found = GridSearchCV(model, grid, refit=False, **common).fit(X, y)
        print(json.dumps({"error": 1 - found.best_score_ * found.n_splits_ / len(y)}))
    else:
        keep = int(steps[0]) if search == "forward" else len(names) - int(steps[0])
        selector = SequentialFeatureSelector(
            model, n_features_to_select=keep, direction=search, **common
        )
        kept = selector.fit(X, y).get_feature_names_out(names)
        print(json.dumps({"features": [name.removeprefix("peaks10.") for name in kept]}))
