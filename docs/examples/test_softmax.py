import cupy
import pytest


def softmax(x):
    weights = cupy.exp(x - x.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.vram("1GiB")
def test_softmax(gpu_benchmark):
    x = cupy.linspace(0, 1, 4096 * 4096).reshape(4096, 4096)
    y = gpu_benchmark(softmax, x, mode="device")
    assert cupy.allclose(y.sum(axis=1), 1)
