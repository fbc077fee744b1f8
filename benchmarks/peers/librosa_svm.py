"""Audio to cross-validated error, as a careful librosa user would write it: threads throughout.

python librosa_svm.py SPLITS.csv AUDIO_FOLDER
"""

import csv
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import librosa
import numpy as np
from joblib import parallel_config
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def describe(path: str) -> np.ndarray:
    samples, rate = librosa.load(os.path.join(sys.argv[2], path))
    mfcc = librosa.feature.mfcc(y=samples, sr=rate)
    return np.concatenate([mfcc.mean(axis=1), mfcc.std(axis=1)])


with open(sys.argv[1], newline="") as file:
    rows = list(csv.DictReader(file))
# The first call loads librosa's lazy modules, which isn't safe on two threads at once.
first = describe(rows[0]["path"])
with ThreadPoolExecutor(os.cpu_count()) as pool:
    X = np.array([first, *pool.map(describe, [row["path"] for row in rows[1:]])], float)
y = np.array([row["label"] for row in rows])
folds = PredefinedSplit([int(row["cv"]) for row in rows])
with parallel_config("threading", n_jobs=-1):
    answers = cross_val_predict(make_pipeline(StandardScaler(), SVC(C=10)), X, y, cv=folds)
print(np.mean(answers != y))
