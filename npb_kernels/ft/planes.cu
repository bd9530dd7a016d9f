// The second pass of a transform: along x and y, in place, meeting in the L2 cache.

#include "ft/fft.cuh"

constexpr int kTilesPerPlane = kPlane / TILE, kTiles = kTilesPerPlane * NZ;
static_assert(LAG >= kTilesPerPlane);

using First = Select<XFIRST, Tile<NX, 1>, Tile<NY, NX>>::Type;
using Second = Select<XFIRST, Tile<NY, NX>, Tile<NX, 1>>::Type;

__device__ inline void signal(u32* p) {
#ifdef EMULATED
  ++*p;
#else
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(p) : "memory");
#endif
}
__device__ inline u32 peek(u32* p) {
#ifdef EMULATED
  return *p;
#else
  u32 v;
  if (ACQUIRE)
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(v) : "l"(p) : "memory");
  else
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(v) : "l"(p) : "memory");
  return v;
#endif
}

__global__ void __launch_bounds__(kThreads, RESIDENT)
    transform_planes(const Complex* roots, Complex* array, u32* progress) {
  __shared__ int ticket;
  int next;
  if (threadIdx.x == 0) ticket = atomicAdd(progress + NZ, 1);
  for (;;) {
    __syncthreads();
    const int ahead = ticket, behind = ahead - LAG;
    if (behind >= kTiles) return;
    if (ahead < kTiles) {
      Complex* const plane = array + Index(ahead / kTilesPerPlane) * kPitch;
      First tile(ahead % kTilesPerPlane);
      tile.load<LD1>(plane);
      tile.transform(roots);
      tile.store<ST1>(plane);
    }
    if (!LATE) {
      __syncthreads();
      if (threadIdx.x == kThreads - 1 && ahead < kTiles) signal(progress + ahead / kTilesPerPlane);
    }
    if (threadIdx.x == 0 && behind >= 0)
      while (peek(progress + behind / kTilesPerPlane) < kTilesPerPlane) {
      }
    __syncthreads();
    if (behind >= 0) {
      Complex* const plane = array + Index(behind / kTilesPerPlane) * kPitch;
      Second tile(behind % kTilesPerPlane);
      tile.load<LD2>(plane);
      if (LATE && threadIdx.x == 0 && ahead < kTiles) signal(progress + ahead / kTilesPerPlane);
      tile.transform(roots);
      if (threadIdx.x == 0) next = atomicAdd(progress + NZ, 1);
      tile.store<ST2>(plane);
    } else if (threadIdx.x == 0) {
      if (LATE && ahead < kTiles) signal(progress + ahead / kTilesPerPlane);
      next = atomicAdd(progress + NZ, 1);
    }
    if (threadIdx.x == 0) ticket = next;
  }
}
