"""A model's parameters: their defaults, what a spec says of them, and their space and prior."""
