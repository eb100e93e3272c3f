"""Running a study: workers, saved work, the output folder and the regression check."""
