"""The Faust table of every stream's sums: how blocks are folded into it, and how its rows are read."""
