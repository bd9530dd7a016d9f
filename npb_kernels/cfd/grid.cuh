// Where a field's values lie, and how a block moves them to and from shared memory.
//
// A point's five components are adjacent, then x, y and planes follow. A plane is a value of z; if
// SKEWED, it is a value of (x + y + z) mod N, which makes each wavefront of LU's sweeps contiguous.
//
// Constants (-D):
//   N              points along each axis
//   SKEWED         see above
//   ALIGNMENT      points of which a row's stride and the start of its interior are multiples
//   FIELD_DOUBLES  in a field, with its padding
#pragma once

#include "include/intrinsics.cuh"

constexpr int kInner = N - 2;  // interior points along an axis
constexpr int kComponents = 5;
constexpr int kCacheLine = 16;  // doubles. A copy is quickest between places that agree within one

// Each row's interior starts on a 32-byte sector at the least, which takes a multiple of four
// points.
constexpr int kRowPoints = round_up(N, ALIGNMENT), kLeadPoints = ALIGNMENT - 1;
constexpr i64 kFieldDoubles = (i64(N) * N * kRowPoints + 2 * ALIGNMENT) * kComponents;
static_assert(kFieldDoubles == FIELD_DOUBLES);

using Index = IndexFor<kFieldDoubles>;
constexpr Index kRowStride = kRowPoints * kComponents, kPlaneStride = kRowStride * N;
static_assert(Index(kFieldDoubles) == kFieldDoubles);

template <int Axis>
constexpr Index kStride = Axis == 0   ? kComponents
                          : Axis == 1 ? kRowStride
                                      : kPlaneStride;

__device__ inline Index offset_in_plane(int x, int y, int plane) {
  return plane * kPlaneStride + y * kRowStride + (x + kLeadPoints) * kComponents;
}

__device__ inline Index offset_of(int x, int y, int z) {
  return offset_in_plane(x, y, SKEWED ? (x + y + z) % N : z);
}

__device__ inline bool is_interior(int coordinate) { return u32(coordinate - 1) < kInner; }

template <bool Streaming>
__device__ inline void store_piece(double2* to, double2 piece) {
  if (Streaming)
    store_streaming(to, piece);
  else
    *to = piece;
}

// Up to `Runs` runs of up to `Doubles` doubles, which `Threads` threads copy in aligned 16-byte
// pieces. On chip they lie `Pitch` doubles apart.
template <int Runs, int Doubles, int Threads, int Pitch = Doubles>
struct Box {
  static_assert(Pitch % 2 == 0 && Doubles <= Pitch);
  static constexpr int kDoubles = Runs * Pitch;

  int thread;
  Index run_stride;
  int first_run, end_run, doubles;  // the part that lies in the grid

  // Joins the thread's open group of asynchronous copies. May bring one double too many.
  template <bool Streaming = false>
  __device__ void fetch(double* shared, const double* field) const {
    for_each_piece(shared, field, [](double* near, const double* far, int left) {
      if (left > 0) Streaming ? copy_async_streaming(near, far) : copy_async(near, far);
    });
  }

  // For a destination that is not shared memory.
  __device__ void load(double* copy, const double* field) const {
    for_each_piece(copy, field, [](double* near, const double* far, int left) {
      if (left > 0) move(near, far);
    });
  }

  template <bool Streaming = false>
  __device__ void store(double* field, const double* copy) const {
    for_each_piece(copy, field, [](const double* near, double* far, int left) {
      if (left > N % 2)
        move<Streaming>(far, near);
      else if (left > 0)
        *far = *near;
    });
  }

 private:
  template <bool Streaming = false>
  static __device__ void move(double* to, const double* from) {
    store_piece<Streaming>(reinterpret_cast<double2*>(to), *reinterpret_cast<const double2*>(from));
  }

  // visit(near, far, doubles left in the run). A team of threads takes one run at a time, so that a
  // thread's pieces lie at constant offsets from its first.
  template <class Near, class Far, class Visit>
  __device__ void for_each_piece(Near* near, Far* far, Visit visit) const {
    constexpr int kPerRun = ceil_div(Doubles, 2);
    constexpr int kWarps = Threads < Runs * kWarpSize ? 1 : Threads / (Runs * kWarpSize);
    constexpr int kTeam = kPerRun < kWarps * kWarpSize ? kPerRun : kWarps * kWarpSize;
    constexpr int kTeams = Threads / kTeam;
    const int team = u32(thread) / kTeam, start = 2 * (u32(thread) % kTeam);
    if (Threads % kTeam && team >= kTeams) return;
    const int end = min(end_run, Runs) - team;
    near += team * Pitch + start;
    far += team * run_stride + start;
#pragma unroll 16
    for (int run = 0; run < Runs; run += kTeams) {
      const int left = first_run - team <= run && run < end ? doubles - start : 0;
#pragma unroll 16
      for (int at = 0; at < Doubles; at += 2 * kTeam)
        visit(near + run * Pitch + at, far + i64(run) * run_stride + at, left - at);
    }
  }
};
