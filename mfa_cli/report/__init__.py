"""Tables and figure descriptions to the terminal and to files. Computes nothing."""
