import pytest

from streamsmooth.core.sums import kernels


@pytest.mark.parametrize(
    ("name", "variance"), [*zip(kernels.NAMES, [1 / 5, 1 / 7, 1 / 9, 1 / 6, 1 / 3, 1], strict=True)]
)
def test_a_kernel_is_a_symmetric_density_with_its_known_variance(name, variance):
    moments = [kernels.moment(kernels.NAMES.index(name), order) for order in range(4)]
    assert moments == pytest.approx([1, 0, variance, 0], abs=1e-12)


def test_canonical_bandwidths_are_those_of_marron_and_nolan():
    known = {kernels.EPANECHNIKOV: 15**0.2, kernels.BIWEIGHT: 35**0.2, kernels.UNIFORM: 4.5**0.2}
    assert {kernel: kernels.canonical_bandwidth(kernel, 1, 1) for kernel in known} == pytest.approx(known)
