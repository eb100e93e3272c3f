"""Models of choices in a bandit task."""
