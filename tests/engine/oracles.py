"""The papers' estimators, written the slow and obvious way."""

import itertools
import math

import numpy as np

KERNELS = {
    "epanechnikov": lambda u: 3 / 4 * np.clip(1 - u**2, 0, None),
    "biweight": lambda u: 15 / 16 * np.clip(1 - u**2, 0, None) ** 2,
    "triweight": lambda u: 35 / 32 * np.clip(1 - u**2, 0, None) ** 3,
    "triangular": lambda u: np.clip(1 - abs(u), 0, None),
    "uniform": lambda u: (abs(u) <= 1) / 2,
    "gaussian": lambda u: np.exp(-(u**2) / 2) / math.sqrt(2 * math.pi),
}


def bandwidths(count, axes, scale, rate=0.0, window=100):
    """Each observation's bandwidths: those of its window."""
    ends = (np.arange(count) // window + 1.0) * window
    return np.broadcast_to(scale, axes) * ends[:, None] ** -rate


def weights(x, target, h, kernel="epanechnikov"):
    return (KERNELS[kernel]((x - target) / h) / h).prod(axis=1)


def monomials(axes, degree):
    return [k for k in itertools.product(range(degree + 1), repeat=axes) if sum(k) <= degree]


def design(x, target, degree):
    return np.column_stack([((x - target) ** k).prod(axis=1) for k in monomials(x.shape[1], degree)])


def derivatives(beta, axes, degree):
    """The value under the name "", and each derivative under its own."""
    return {
        ",".join("".join(name * power for name, power in zip("abcd", k, strict=False))): b
        * math.prod(map(math.factorial, k))
        for k, b in zip(monomials(axes, degree), beta, strict=True)
    }


def least_squares(x, y, target, h, degree, kernel="epanechnikov"):
    """Equation (7), by an orthogonal factorisation of the weighted design."""
    root, columns = np.sqrt(weights(x, target, h, kernel)), design(x, target, degree)
    sizes = np.linalg.norm(columns * root[:, None], axis=0)
    beta = np.linalg.lstsq(columns * root[:, None] / sizes, y * root)[0] / sizes
    return derivatives(beta, x.shape[1], degree)


def woodbury(x, y, target, h, degree, window):
    """The paper's algorithm: S^-1 by Woodbury's formula and beta by equation (6), window after window."""
    inverse = beta = None
    for start in range(0, len(x), window):
        rows = slice(start, start + window)
        w, z = weights(x[rows], target, h[rows]), design(x[rows], target, degree)
        if inverse is None:
            inverse = np.linalg.inv(z.T * w @ z)
            beta = inverse @ (z.T * w @ y[rows])
            continue
        half = z * np.sqrt(w)[:, None]
        inverse = (
            inverse
            - inverse @ half.T @ np.linalg.inv(np.eye(len(w)) + half @ inverse @ half.T) @ half @ inverse
        )
        beta = beta + inverse @ (z.T * w @ (y[rows] - z @ beta))
    return derivatives(beta, x.shape[1], degree)


def density(x, target, h, w=1.0, kernel="epanechnikov"):
    """Equation (2.3)."""
    w = np.broadcast_to(w, len(x))
    return w @ weights(x, target, h, kernel) / w.sum()
