"""The CENS paper's two regression models, from scikit-learn."""
