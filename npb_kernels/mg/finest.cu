// Everything that a V-cycle does on the finest grid, in one pass. No residual is ever in memory.
//
// Constants (-D):
//   N                                   points along an edge of the finest grid
//   S_CENTRE, S_FACE, S_EDGE, S_CORNER  the smoother's weights
//   WARPS, ROWS                         warps in a block, and rows in a thread's patch
//   RESIDENT                            blocks on a multiprocessor
//   STAGED                              whether planes are fetched through shared memory

#include "mg/norms.cuh"
#include "mg/stages.cuh"

template <int Halo>
__device__ inline void add_to_norms(Norms& norms, const Column<Halo>& column, const Patch& r,
                                    int z) {
  FOR_EACH(pair, kPairs) {
    const double *a = r.at[2 * pair], *b = r.at[2 * pair + 1];
    const double sum = a[0] * a[0] + a[1] * a[1] + b[0] * b[0] + b[1] * b[1];
    const Max max;
    const double most = max(max(fabs(a[0]), fabs(a[1])), max(fabs(b[0]), fabs(b[1])));
    const bool own = column.owns[pair] & column.owns_plane(z);
    norms.squares += own ? sum : 0;
    norms.largest = own & (most > norms.largest) ? most : norms.largest;
  }
}

// `Correct` ends a cycle: u += Q coarse_u, then u += S (v - A u), into `new_u`. The residual of the
// result then goes to the coarser grid to begin the next cycle, into the norms, or both.
template <bool Correct, bool Restrict, bool TakeNorms>
__global__ void __launch_bounds__(kThreads, RESIDENT)
    update_finest_grid(int depth, const Charge* charges, const double* u, const double* coarse_u,
                       double* new_u, double* coarse_r, double* partials, u32* arrivals,
                       double* totals) {
  constexpr int kHalo = Correct ? 4 : 2;
  __shared__ Borders borders[2];
  const Column<kHalo> column(N, depth);
  const Patch nothing = Patch::filled(kNothing);
  const int first = column.begin - kHalo;

  Reader<kHalo> reader(column, u, first);
  Interpolation interpolation = {};
  if (Correct) {
    interpolation.fetch(column, coarse_u, first - 2);
    interpolation.fetch(column, coarse_u, first);
  }
  RightHandSide v, new_v;
  Stencil<MinusLaplacian> residual, new_residual;
  Stencil<After<Smoother, MinusLaplacian>> smoothing;
  Restriction restricting;
  Norms norms;

#pragma unroll 1
  for (int even = first; even < column.end + kHalo; even += 2) {
    if (Correct) v.add_to(residual, column, charges, even - 1);
    new_v.add_to(new_residual, column, charges, even - 1 - 2 * Correct);
    int turn = 0;
    FOR_EACH(odd, 2) {
      int z = even + odd;
      Patch p = reader.take(z);
      if constexpr (Correct) {
        p = interpolation.added_to(p, odd);
        if (odd) interpolation.fetch(column, coarse_u, z + 1);
        const Patch r = residual.advance(p, nothing, borders[turn++ % 2]);
        p = smoothing.advance(r, p, borders[turn++ % 2]);
        column.store(new_u, z -= 2, p);
      }
      const Patch r = new_residual.advance(p, nothing, borders[turn++ % 2]);
      if (TakeNorms) add_to_norms(norms, column, r, z - 1);
      if (Restrict) restricting.advance(column, r, z - 1, !odd, coarse_r);
    }
  }
  __syncthreads();
  if (Restrict) restricting.finish(column, column.end - 1, coarse_r);
  if (TakeNorms) norms.finish(MinusLaplacian::scale, partials, arrivals, totals);
}
