// The pressure integrated over the faces of a box inside the grid (NPB's pintgr). One block.

#include "cfd/gas.cuh"
#include "include/reduce.cuh"

__global__ void surface_integral(const double* u, double* integral) {
  const int low[3] = {1, 1, 2}, high[3] = {N - 2, N - 3, N - 2};
  double sum = 0;
  for (int face = 0; face < 6; ++face) {
    const int normal = face / 2, first = (normal + 1) % 3, second = (normal + 2) % 3;
    for (int i = threadIdx.x; i < N * N; i += blockDim.x) {
      int at[3];
      at[normal] = face % 2 ? high[normal] : low[normal];
      at[first] = i % N;
      at[second] = i / N;
      const auto trapezoid = [&](int axis) {
        if (at[axis] < low[axis] || at[axis] > high[axis]) return 0.0;
        return at[axis] == low[axis] || at[axis] == high[axis] ? 0.5 : 1.0;
      };
      const Gas gas(State::load(u + offset_of(at[0], at[1], at[2])));
      sum += trapezoid(first) * trapezoid(second) * gas.pressure;
    }
  }
  sum = block_reduce(sum);
  if (threadIdx.x == 0) *integral = sum * kSpacing * kSpacing;
}
