"""The papers' recursion: kernel-weighted sums at each target, window after window."""
