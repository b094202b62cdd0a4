"""The programs that are measured. Each is one module, and one entry in `benchmarks.worker.PEERS`."""
