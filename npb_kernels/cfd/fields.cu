// The exact solution, the starting field and the norms.

#include "cfd/gas.cuh"
#include "include/reduce.cuh"

// Each component is a constant plus a quartic in each of x, y and z (NPB's ce).
__constant__ const double kConstant[kComponents] = {2, 1, 2, 2, 5};
__constant__ const double kQuartic[kComponents][3][4] = {
    {{0, 5, 0.02, 0.5}, {0, 3, 0.01, 0.4}, {4, 0.5, 0.03, 0.3}},
    {{0, 1, 0.01, 0.4}, {0, 2, 0.03, 0.3}, {0, 3, 0.02, 0.5}},
    {{2, 0, 0.04, 0.3}, {0, 2, 0.03, 0.5}, {0, 3, 0.05, 0.4}},
    {{2, 0, 0.03, 0.2}, {0, 2, 0.05, 0.1}, {0, 3, 0.04, 0.3}},
    {{4, 0.1, 0.05, 0.1}, {3, 0.4, 0.04, 0.3}, {2, 0.3, 0.03, 0.2}},
};

struct Point {
  int at[3];

  __device__ Index offset() const { return offset_of(at[0], at[1], at[2]); }
  __device__ bool interior() const {
    return is_interior(at[0]) && is_interior(at[1]) && is_interior(at[2]);
  }
  __device__ Point moved(int axis, int to) const {
    Point point = *this;
    point.at[axis] = to;
    return point;
  }
};

template <class Visit>
__device__ void for_each_point(Visit visit) {
  constexpr Index kPoints = Index(N) * N * N;
  for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < kPoints; i += gridDim.x * blockDim.x) {
    const int x = i % N, y = i / N % N, plane = i / N / N;
    visit(Point{x, y, SKEWED ? (plane + 2 * N - x - y) % N : plane});
  }
}

__device__ inline State exact_solution(Point point) {
  State u;
  for (int i = 0; i < kComponents; ++i) {
    u[i] = kConstant[i];
    for (int axis = 0; axis < 3; ++axis) {
      const double t = point.at[axis] * kSpacing, *c = kQuartic[i][axis];
      u[i] += t * (c[0] + t * (c[1] + t * (c[2] + t * c[3])));
    }
  }
  return u;
}

// Transfinite interpolation: the Boolean sum of the blends between each pair of opposite faces.
__device__ inline State interpolate_faces(Point point) {
  State u = {};
  for (int axis = 0; axis < 3; ++axis) {
    const double t = point.at[axis] * kSpacing;
    const State blend = (1 - t) * exact_solution(point.moved(axis, 0)) +
                        t * exact_solution(point.moved(axis, N - 1));
    for (int i = 0; i < kComponents; ++i) u[i] += blend[i] - u[i] * blend[i];
  }
  return u;
}

// The forcing term is minus the residual of this state, which makes it a steady one.
__global__ void fill_exact(double* u, double* no_forcing) {
  for_each_point([&](Point point) {
    exact_solution(point).store(u + point.offset());
    State{}.store(no_forcing + point.offset());
  });
}

__global__ void fill_initial(double* u, u32* counter) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *counter = 0;
  for_each_point([&](Point point) {
    (point.interior() ? interpolate_faces(point) : exact_solution(point)).store(u + point.offset());
  });
}

// Each component's root mean square over the interior: of the field, or of its error.
template <bool OfError>
__global__ void root_mean_square(const double* field, double* partials, u32* arrivals,
                                 double* norms) {
  State squares = {};
  for_each_point([&](Point point) {
    if (!point.interior()) return;
    State value = State::load(field + point.offset());
    if (OfError) value = value - exact_solution(point);
    for (int i = 0; i < kComponents; ++i) squares[i] += value[i] * value[i];
  });
  for (int i = 0; i < kComponents; ++i) {
    const double of_block = block_reduce(squares[i]);
    if (threadIdx.x == 0) partials[i * gridDim.x + blockIdx.x] = of_block;
  }
  if (!is_last_block(arrivals)) return;
  for (int i = 0; i < kComponents; ++i) {
    const double total = reduce_partials(partials + i * gridDim.x, gridDim.x);
    if (threadIdx.x == 0) norms[i] = sqrt(total / kInner / kInner / kInner);
  }
}
