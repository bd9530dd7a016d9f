// MG's operators. Each is a symmetric stencil on the 3 x 3 x 3 points around a centre.
//
// A grid has n^3 points, x fastest. It is periodic and n is a power of two, so a mask wraps an
// index and there are no ghost cells. Point j of a grid lies on point 2j + 1 of the next finer one.
#pragma once

#include "include/types.cuh"

using Index = Select<(N <= 1024), u32, i64>::Type;
static_assert(Index(i64(N) * N * N) == i64(N) * N * N);

#define FOR_EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)

// Whether a launch on a grid of n^3 is so small that the next one may start beside it.
__device__ constexpr bool leaves_room(int n) { return n <= 32; }

struct Point {
  int x, y, z;
  __device__ Point(int n, Index i) : x(i % n), y(i / n % n), z(i / n / n) {}
};

// A stencil is its scale times its four weights. Taking the scale out leaves a weight of one, which
// saves a multiplication at every point.

// -A, so that the residual is v + (-A) u (NPB's resid).
struct MinusLaplacian {
  static constexpr double scale = -1.0 / 12, centre = -32, face = 0, edge = 2, corner = 1;
};

// S, an approximate inverse of A (psinv).
struct Smoother {
  static constexpr double scale = 1, centre = S_CENTRE, face = S_FACE, edge = S_EDGE,
                          corner = S_CORNER;
};

// P, whose centre moves two points at a time (rprj3).
struct Projection {
  static constexpr double scale = 1.0 / 16, centre = 8, face = 4, edge = 2, corner = 1;
};

// Weights are known when compiling, so a term whose weight is zero costs nothing. So does an
// addition to -0.0, though not one to +0.0.
constexpr double kNothing = -0.0;
__device__ inline double add_term(double weight, double term, double sum = kNothing) {
  return weight == 0 ? sum : weight == 1 ? term + sum : fma(weight, term, sum);
}

// A stencil, less its scale, along a column of points. Each plane that arrives adds its share to
// three planes of the result, so two partial sums are all that a column remembers.
template <class W>
struct PartialSums {
  double behind = 0, level = 0;

  // Takes plane z's point, and the sums of its four sides and of its four corners in that plane.
  // Returns plane z - 1 of the result. Plane z + 1 will be added to `base`.
  __device__ double advance(double centre, double sides, double corners, double base = kNothing) {
    const double across =
        add_term(W::face, centre, add_term(W::edge, sides, add_term(W::corner, corners)));
    const double finished = behind + across;
    behind =
        add_term(W::edge, corners, add_term(W::face, sides, add_term(W::centre, centre, level)));
    level = base + across;
    return finished;
  }
};

__device__ inline Index wrapped(int n, int x, int y, int z) {
  return (Index(z & (n - 1)) * n + (y & (n - 1))) * n + (x & (n - 1));
}

// A stencil at one point of a grid in memory.
template <class W>
__device__ inline double apply(const double* grid, int n, int x, int y, int z) {
  double shell[4] = {kNothing, kNothing, kNothing, kNothing};
#pragma unroll
  for (int i = 0; i < 27; ++i) {
    const int dx = i % 3 - 1, dy = i / 3 % 3 - 1, dz = i / 9 - 1;
    shell[dx * dx + dy * dy + dz * dz] += grid[wrapped(n, x + dx, y + dy, z + dz)];
  }
  return W::scale * (add_term(W::centre, shell[0], add_term(W::face, shell[1])) +
                     add_term(W::edge, shell[2], add_term(W::corner, shell[3])));
}
