import jax
import pytest
import torch
import triton
import triton.language as tl

ROWS, COLUMNS = 8192, 2048
BYTES = 2 * 4 * ROWS * COLUMNS  # each float is read once and written once

pytestmark = pytest.mark.benchmark(group="softmax")


@triton.jit
def softmax_rows(x, y, columns: tl.constexpr):
    row = tl.program_id(0) * columns + tl.arange(0, columns)
    values = tl.load(x + row)
    weights = tl.exp(values - tl.max(values, 0))
    tl.store(y + row, weights / tl.sum(weights, 0))


def test_triton(gpu_benchmark):
    x = torch.randn(ROWS, COLUMNS, device="cuda")
    y = torch.empty_like(x)
    gpu_benchmark.pedantic(softmax_rows[(ROWS,)], (x, y, COLUMNS), mode="device", bytes=BYTES)
    torch.testing.assert_close(y, x.softmax(1))


def test_torch(gpu_benchmark):
    x = torch.randn(ROWS, COLUMNS, device="cuda")
    gpu_benchmark.pedantic(torch.softmax, (x,), {"dim": 1}, mode="device", bytes=BYTES)


def test_jax(gpu_benchmark):
    x = jax.numpy.ones((ROWS, COLUMNS))
    gpu_benchmark.pedantic(jax.jit(jax.nn.softmax), (x,), mode="device", bytes=BYTES)
