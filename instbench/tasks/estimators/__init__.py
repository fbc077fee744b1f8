"""What turns an ordinary classifier into a model for a task. These import scikit-learn."""
