"""The least that naming a file takes with librosa and scikit-learn: their imports, and its MFCCs.

python librosa_one_file.py FILE
"""

import sys

import librosa
import sklearn.svm  # noqa: F401

samples, rate = librosa.load(sys.argv[1])
print(librosa.feature.mfcc(y=samples, sr=rate).mean(axis=1))
