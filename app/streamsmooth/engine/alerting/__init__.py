"""Running a stream's monitor, and describing the alerts that it raises."""
