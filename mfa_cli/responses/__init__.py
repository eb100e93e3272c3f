"""What is observed on a trial: a category, a timed response, or a choice in a sequence."""
