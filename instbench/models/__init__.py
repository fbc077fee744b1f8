"""scikit-learn estimators of our own."""
