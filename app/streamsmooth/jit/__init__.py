"""How code is compiled: Numba's decorators, the cache of machine code, SIMD lanes and raw views."""
