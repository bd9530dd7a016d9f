"""Five callables of the kinds that teams time, each with as much work as `scale` says.

As tests, they try the gate: record a baseline, then compare with SCALE=1 and with SCALE=1.1.
"""

import os

import cupy
import jax
import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def softmax_rows(x, y, columns: tl.constexpr):
    row = tl.program_id(0) * columns + tl.arange(0, columns)
    values = tl.load(x + row)
    weights = tl.exp(values - tl.max(values, 0))
    tl.store(y + row, weights / tl.sum(weights, 0))


def triton_softmax(rows, columns):
    x = torch.randn(rows, columns, device="cuda")
    y = torch.empty_like(x)
    return lambda: softmax_rows[(rows,)](x, y, columns)


def small_triton(scale):
    return triton_softmax(int(2048 * scale), 1024)


def large_triton(scale):
    return triton_softmax(int(32768 * scale), 4096)


def cupy_kernel(scale):
    source = """extern "C" __global__ void twice(const float4* x, float4* y) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      const float4 v = x[i];
      y[i] = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
    }"""
    kernel, blocks = cupy.RawKernel(source, "twice"), int(16384 * scale)
    x, y = (cupy.ones(blocks * 256 * 4, cupy.float32) for _ in range(2))
    return lambda: kernel((blocks,), (256,), (x, y))


def training_step(scale):
    layers = torch.nn.Linear(1024, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 1024)
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batch = torch.randn(int(2560 * scale), 1024, device="cuda")

    def step():
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    return step


def jitted_jax(scale):
    x = jax.numpy.ones((int(8192 * scale), 2048))
    function = jax.jit(lambda x: jax.nn.softmax(jax.numpy.tanh(x)))
    return lambda: function(x)


WORKLOADS = [small_triton, large_triton, cupy_kernel, training_step, jitted_jax]


@pytest.mark.parametrize("workload", WORKLOADS)
def test_workload(gpu_benchmark, workload):
    gpu_benchmark(workload(float(os.environ.get("SCALE", 1))), mode="device")
