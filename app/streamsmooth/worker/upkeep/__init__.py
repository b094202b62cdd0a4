"""Chores on timers. They run apart from the agents, so their figures stay true when the agents stop."""
