"""The second of these users' tests writes to an illegal address."""

import cupy

SOURCE = 'extern "C" __global__ void stray() { *(volatile int*)8 = 1; }'


def test_before(gpu_benchmark):
    gpu_benchmark(cupy.ones(9).sum, mode="device")


def test_culprit(gpu_benchmark):
    gpu_benchmark(cupy.RawKernel(SOURCE, "stray"), (1,), (1,), (), mode="device")


def test_after(gpu_benchmark):
    gpu_benchmark(cupy.ones(9).sum, mode="device")


def test_plain():
    assert cupy.ones(9).sum() == 9
