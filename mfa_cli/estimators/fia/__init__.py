"""`estimator: fia`: the Fisher information approximation."""
