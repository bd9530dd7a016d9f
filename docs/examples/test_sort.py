import cupy


def test_sort(gpu_benchmark):
    keys = cupy.random.random(2**22)
    x = cupy.empty_like(keys)
    gpu_benchmark.pedantic(x.sort, setup=lambda: cupy.copyto(x, keys), mode="device", items=x.size)
    assert (x[:-1] <= x[1:]).all()
