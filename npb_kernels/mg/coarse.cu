// The parts of the V-cycle that take a thread for each point.
//
// Constants (-D):
//   N                                   points along an edge of the finest grid
//   S_CENTRE, S_FACE, S_EDGE, S_CORNER  the smoother's weights

#include "include/overlap.cuh"
#include "mg/operators.cuh"

__device__ inline double restricted(const double* fine, int n, Point p) {
  return apply<Projection>(fine, 2 * n, 2 * p.x + 1, 2 * p.y + 1, 2 * p.z + 1);
}

// Trilinear (interp). Along an axis where the point is odd, its two coarse neighbours coincide.
__device__ inline double interpolated(const double* coarse, int n, Point p) {
  double sum = kNothing;
#pragma unroll
  for (int i = 0; i < 8; ++i)
    sum += coarse[wrapped(n / 2, (p.x - i % 2) >> 1, (p.y - i / 2 % 2) >> 1, (p.z - i / 4) >> 1)];
  return sum / 8;
}

template <int n>
__global__ void restrict_residual(const double* fine, double* coarse) {
  // From the last plane back, since those are still in L2.
  const Index i = Index(gridDim.x - 1 - blockIdx.x) * blockDim.x + threadIdx.x;
  if (leaves_room(n)) admit_next_launch();
  await_previous_launch();
  coarse[i] = restricted(fine, n, Point(n, i));
}

// The V-cycle from a grid of n^3 down to 2^3 and back, in shared memory. Takes this thread's point
// of the residual and returns its point of the correction.
template <int n>
__device__ inline double v_cycle(double residual) {
  __shared__ double r[n * n * n];
  const int i = threadIdx.x;
  const bool active = i < n * n * n;
  const Point p(n, i);
  double correction = 0;
  if (active) r[i] = residual;
  __syncthreads();
  if constexpr (n > 2) {
    constexpr int m = n / 2;
    __shared__ double coarse[m * m * m], u[n * n * n];
    const bool below = i < m * m * m;
    const double solved = v_cycle<m>(below ? restricted(r, m, Point(m, i)) : 0);
    if (below) coarse[i] = solved;
    __syncthreads();
    if (active) u[i] = correction = interpolated(coarse, n, p);
    __syncthreads();
    if (active) r[i] = residual + apply<MinusLaplacian>(u, n, p.x, p.y, p.z);
    __syncthreads();
  }
  return active ? correction + apply<Smoother>(r, n, p.x, p.y, p.z) : 0;
}

// One block of n^3 threads.
template <int n>
__global__ void __launch_bounds__(n * n * n) solve_coarsest(const double* r, double* u) {
  admit_next_launch();
  await_previous_launch();
  u[threadIdx.x] = v_cycle<n>(r[threadIdx.x]);
}

__global__ void clear_solution(double* u, u32* arrivals) {
  const i64 threads = i64(gridDim.x) * blockDim.x;
  for (i64 i = blockIdx.x * blockDim.x + threadIdx.x; i < i64(N) * N * N; i += threads) u[i] = 0;
  if (blockIdx.x == 0 && threadIdx.x == 0) *arrivals = 0;
}
