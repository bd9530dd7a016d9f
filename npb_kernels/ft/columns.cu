// The first pass of a transform: along z.

#include "ft/fft.cuh"
#include "include/random.cuh"

constexpr u64 kSeed = 314159265;

using Columns = Tile<NZ, kPitch>;

__device__ inline void clear(u32* progress) {
  if (blockIdx.x == 0)
    for (int i = threadIdx.x; i <= NZ; i += kThreads) progress[i] = 0;
}

__global__ void __launch_bounds__(kThreads, RESIDENT)
    transform_random_columns(const Complex* roots, Complex* spectrum, u32* progress) {
  clear(progress);
  Columns tile(blockIdx.x);
  constexpr u64 kToNextPoint = random_jump(2 * (u64(Columns::kGap) * kPlane - 1));
  u64 state = kSeed * random_jump(2 * (u64(tile.first) * kPlane + tile.line));
#pragma unroll
  for (int i = 0; i < POINTS; ++i, state *= kToNextPoint)
    tile.v[i] = conjugate({random_draw(state), random_draw(state)});
  tile.transform(roots);
  tile.store<ST>(spectrum);
}

template <int N>
__device__ inline int wavenumber(int index) {
  return min(index, N - index);
}

__global__ void __launch_bounds__(kThreads, RESIDENT)
    transform_decayed_columns(const Complex* roots, const double* decay, const Complex* spectrum,
                              Complex* field, u32* progress) {
  clear(progress);
  Columns tile(blockIdx.x);
  if (CONTIG & 1) {
#pragma unroll
    for (int i = 0; i < POINTS; ++i)
      tile.v[i] = get<LD>(spectrum + Index(blockIdx.x) * TILE + threadIdx.x + i * kThreads);
  } else
    tile.load<LD>(spectrum);
  const double of_column =
      decay[wavenumber<NX>(tile.line % NX)] * decay[wavenumber<NY>(tile.line / NX)];
#pragma unroll
  for (int i = 0; i < POINTS; ++i)
    tile.v[i] = of_column * decay[i < POINTS / 2 ? tile.point(i) : NZ - tile.point(i)] *
                conjugate(tile.v[i]);
  tile.transform(roots);
  if (CONTIG & 2) {
#pragma unroll
    for (int i = 0; i < POINTS; ++i)
      put<ST>(field + Index(blockIdx.x) * TILE + threadIdx.x + i * kThreads, tile.v[i]);
  } else
    tile.store<ST>(field);
}
