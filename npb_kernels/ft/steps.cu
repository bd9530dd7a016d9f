// What happens between transforms: the tables that they read, and each step's checksum.
//
// Constants (-D):
//   SAMPLES  points in a checksum, and threads in the block
//   and those of grid.cuh

#include "ft/grid.cuh"
#include "include/reduce.cuh"

constexpr double kPi = 3.141592653589793238, kDiffusivity = 1e-6;

// A mode decays by exp(-4 pi^2 alpha t |k|^2), which is a product of one factor for each axis.
__device__ inline void tabulate_decay(int time, double* decay) {
  for (int i = threadIdx.x; i < NX + NY + NZ; i += SAMPLES) {
    const int length = i < NX ? NX : i < NX + NY ? NY : NZ;
    const int mode = i < NX ? i : i < NX + NY ? i - NX : i - NX - NY;
    const int k = min(mode, length - mode);
    decay[i] = exp(-4 * kPi * kPi * kDiffusivity * time * (k * k));
  }
}

__global__ void __launch_bounds__(SAMPLES)
    tabulate_factors(Complex* roots, double* decay, int* time) {
  for (int k = threadIdx.x; k < kLongestAxis / 2; k += SAMPLES) {
    const double angle = 2 * kPi * k / kLongestAxis;
    roots[k] = {cos(angle), -sin(angle)};
  }
  tabulate_decay(1, decay);
  if (threadIdx.x == 0) *time = 1;
}

// Also tabulates the next step's decay.
__global__ void __launch_bounds__(SAMPLES)
    compute_checksum(const Complex* field, Complex* checksums, double* decay, int* time) {
  const int now = *time, j = threadIdx.x + 1;
  const Complex sample = field[Field::at(j % NX, 3 * j % NY, 5 * j % NZ)];
  tabulate_decay(now + 1, decay);
  const Complex sum = {block_reduce(sample.x), block_reduce(sample.y)};
  if (threadIdx.x != 0) return;
  checksums[now - 1] = 1.0 / kGridPoints * sum;  // the transforms leave this factor out
  *time = now + 1;
}
