"""What the commands print for people: plots, events in words and progress bars."""
