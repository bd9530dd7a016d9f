// The V-cycle with a pass over memory for each operator, for cards whose double precision is slow.
// A fused pass computes its halo twice, which costs such a card more than the traffic that it
// saves.
//
// Constants (-D):
//   N                                   points along an edge of the finest grid
//   S_CENTRE, S_FACE, S_EDGE, S_CORNER  the smoother's weights
//   ROWS                                that a thread takes of each plane

#include "mg/charges.cuh"
#include "mg/norms.cuh"
#include "mg/operators.cuh"

__device__ inline Index thread_in_grid() { return Index(blockIdx.x) * blockDim.x + threadIdx.x; }

// u += Q coarse_u, where u starts as zero but on the finest grid. A thread takes the 2 x 2 x 2
// points that lie between one coarse point and those before it.
__global__ void interpolate(int n, const double* coarse_u, double* u) {
  const Point p(n / 2, thread_in_grid());
  const auto coarse = [&](int i, int j, int k) {
    return coarse_u[wrapped(n / 2, p.x - i, p.y - j, p.z - k)];
  };
  FOR_EACH(odd_z, 2) {
    double along_z[2][2];  // sums; the halving comes last
    FOR_EACH(j, 2)
    FOR_EACH(i, 2) along_z[j][i] = coarse(i, j, 0) + (odd_z ? kNothing : coarse(i, j, 1));
    FOR_EACH(odd_y, 2) {
      double sum[2];
      FOR_EACH(i, 2) sum[i] = along_z[0][i] + (odd_y ? kNothing : along_z[1][i]);
      const Index first = wrapped(n, 2 * p.x, 2 * p.y + odd_y, 2 * p.z + odd_z);
      double2& pair = *reinterpret_cast<double2*>(u + first);
      const double2 old = n == N ? pair : double2{};
      const double weight = 0.25 * (1 << (odd_y + odd_z));
      pair = {fma(weight / 2, sum[0] + sum[1], old.x), fma(weight, sum[0], old.y)};
    }
  }
}

// out = W in, plus what `out` held if `Add`. A thread marches ROWS points through `depth` planes.
template <class W, bool Add>
__device__ inline void apply_to_column(int n, int depth, const double* __restrict__ in,
                                       double* __restrict__ out) {
  const Index thread = thread_in_grid();
  const int x = thread % n, y = thread / n % (n / ROWS) * ROWS;
  const int begin = thread / n / (n / ROWS) * depth;
  PartialSums<W> sums[ROWS];
  for (int z = begin - 1; z <= begin + depth; ++z) {
    double point[ROWS + 2], beside[ROWS + 2];  // each point, and its left plus its right
    FOR_EACH(j, ROWS + 2) {
      const auto at = [&](int i) { return in[wrapped(n, x + i, y + j - 1, z)]; };
      point[j] = at(0), beside[j] = at(-1) + at(1);
    }
    FOR_EACH(j, ROWS) {
      const double sides = beside[j + 1] + point[j] + point[j + 2];
      const double applied = sums[j].advance(point[j + 1], sides, beside[j] + beside[j + 2]);
      double& result = out[wrapped(n, x, y + j, z - 1)];
      if (z > begin) result = fma(W::scale, applied, Add ? result : kNothing);
    }
  }
}

// r -= A u on a coarse grid. On the finest, r = -A u, and `add_charges` adds the right-hand side.
template <bool Finest>
__global__ void compute_residual(int n, int depth, const double* u, double* r) {
  apply_to_column<MinusLaplacian, !Finest>(n, depth, u, r);
}

// A thread for each charge.
__global__ void add_charges(const Charge* charges, double* r) {
  const Charge charge = charges[threadIdx.x];
  r[wrapped(N, charge.x, charge.y, charge.z)] += charge.sign;
}

// u += S r.
__global__ void smooth(int n, int depth, const double* r, double* u) {
  apply_to_column<Smoother, true>(n, depth, r, u);
}

__global__ void compute_norms(const double* r, double* partials, u32* arrivals, double* totals) {
  Norms norms;
  for (Index i = thread_in_grid(); i < Index(N) * N * N; i += gridDim.x * blockDim.x) {
    norms.squares = fma(r[i], r[i], norms.squares);
    norms.largest = Max{}(norms.largest, fabs(r[i]));
  }
  norms.finish(1, partials, arrivals, totals);
}
