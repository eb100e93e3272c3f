"""This package shows tables and figure descriptions in the terminal and writes them to files. It computes nothing."""
