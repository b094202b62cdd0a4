"""What the speed benchmarks share: a broker, workloads, and measuring a program on them."""
