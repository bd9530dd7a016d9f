// The passes over the larger grids. Each keeps its intermediate fields on chip.

#include "include/reduce.cuh"
#include "mg/stages.cuh"

// The sum of squares and the largest magnitude (NPB's norm2u3).
struct Norms {
  double squares = 0, largest = 0;

  template <int Halo>
  __device__ void add(const Column<Halo>& column, const Patch& r, int z) {
    FOR_EACH(j, ROWS) FOR_EACH(i, 2) {
      if (!column.owns[j / 2] || !column.owns_plane(z)) continue;
      squares = fma(r.at[j][i], r.at[j][i], squares);
      largest = Max{}(largest, fabs(r.at[j][i]));
    }
  }

  __device__ void finish(double* partials, u32* arrivals, double* norms) {
    const int blocks = gridDim.x * gridDim.y * gridDim.z;
    const int block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    squares = block_reduce(squares);
    largest = block_reduce(largest, Max{});
    if (threadIdx.x == 0) partials[block] = squares, partials[blocks + block] = largest;
    if (!is_last_block(arrivals)) return;
    squares = reduce_partials(partials, blocks);
    largest = reduce_partials(partials + blocks, blocks, Max{});
    if (threadIdx.x == 0) norms[0] = sqrt(squares / N / N / N) / 12, norms[1] = largest / 12;
  }
};

template <bool Correct, bool Restrict, bool Measure>
__global__ void __launch_bounds__(kThreads, BLOCKS)
    finest(int depth, const Charge* charges, const double* u, const double* coarse_u, double* new_u,
           double* coarse_r, double* partials, u32* arrivals, double* totals) {
  constexpr bool kResidual = Restrict || Measure;
  constexpr int kHalo = 2 * Correct + 2 * kResidual;
  __shared__ Borders borders[2];
  const Column<kHalo> column(N, depth);
  const Patch nothing = Patch::filled(kNothing);
  const int first = column.begin - kHalo;

  Reader reader(column, u, first);
  Interpolation interpolation = {};
  if (Correct) {
    interpolation.fetch(column, coarse_u, first - 2);
    interpolation.fetch(column, coarse_u, first);
  }
  RightHandSide v;
  v.look_up(column, charges, first - 1);
  RightHandSide new_v = v;
  Stencil<MinusLaplacian> residual, new_residual;
  Stencil<After<Smoother, MinusLaplacian>> smoothing;
  Restriction restricting;
  Norms norms;

#pragma unroll 1
  for (int even = first; even < column.end + kHalo; even += 2) {
    int turn = 0;
    FOR_EACH(odd, 2) {
      int z = even + odd;
      Patch p = reader.take(column, u, z);
      if (Correct) p = interpolation.added_to(p, odd);
      if constexpr (Correct) {
        if (odd) interpolation.fetch(column, coarse_u, z + 1);
        Patch r = residual.advance(p, nothing, borders[turn++ % 2]);
        v.add_to(r, column, charges, --z);
        p = smoothing.advance(r, p, borders[turn++ % 2]);
        column.store(new_u, --z, p);
      }
      if constexpr (kResidual) {
        Patch r = new_residual.advance(p, nothing, borders[turn++ % 2]);
        new_v.add_to(r, column, charges, --z);
        if (Measure) norms.add(column, r, z);
        if (Restrict) restricting.advance(column, r, z, !odd, coarse_r);
      }
    }
  }
  if (Measure) norms.finish(partials, arrivals, totals);
}
