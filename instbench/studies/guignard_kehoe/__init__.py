"""Guignard and Kehoe (2015): spectral peaks and a polynomial SVM."""
