// The way back up the V-cycle, on the grids between the coarsest and the finest.
//
// Constants (-D):
//   N                                   points along an edge of the finest grid
//   S_CENTRE, S_FACE, S_EDGE, S_CORNER  the smoother's weights
//   WARPS, ROWS                         warps in a block, and rows in a thread's patch
//   RESIDENT                            blocks on a multiprocessor
//   STAGED                              whether planes are fetched through shared memory

#include "include/overlap.cuh"
#include "mg/stages.cuh"

// u = Q coarse_u, then u += S (r - A u).
__global__ void __launch_bounds__(kThreads, RESIDENT)
    interpolate_and_smooth(int whole, int sliced, int first_depth, int depth, int n,
                           const double* r, const double* coarse_u, double* u) {
  constexpr int kHalo = 2;
  const Column<kHalo> column(n, {whole, sliced, first_depth, depth});
  const Patch nothing = Patch::filled(kNothing);
  const int first = column.begin - kHalo;
  if (leaves_room(n)) admit_next_launch();
  await_previous_launch();

  Reader<kHalo> reader(column, r, first - 1);
  Interpolation interpolation = {};
  interpolation.fetch(column, coarse_u, first - 2);
  interpolation.fetch(column, coarse_u, first);
  Stencil<MinusLaplacian, 0> residual;
  Stencil<Smoother, 1> smoothing;

#pragma unroll 1
  for (int even = first; even < column.end + kHalo; even += 2) {
    FOR_EACH(odd, 2) {
      const int z = even + odd;
      residual.feed(odd, interpolation.added_to(nothing, odd));
      if (odd) interpolation.fetch(column, coarse_u, z + 1);
      __syncthreads();
      const Patch applied = residual.advance(odd), given = reader.take(z - 1);
      reader.refill(z - 1);
      smoothing.feed(odd, given.plus(MinusLaplacian::scale, applied));
      __syncthreads();
      column.store(u, z - 2, smoothing.advance(odd, residual.in));
    }
  }
}
