"""One module per `estimator:`: its options, its tasks and its tables."""
