import cupy
import pytest


def softmax(x):
    weights = cupy.exp(x - x.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.vram("1GiB")
@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_softmax(gpu_benchmark, mode):
    x = cupy.linspace(0, 1, 4096 * 4096).reshape(4096, 4096)
    y = gpu_benchmark(softmax, x, mode=mode)
    assert cupy.allclose(y.sum(axis=1), 1)
