// Where a field's values lie, and how a block moves them to and from shared memory.
//
// A point's five components are adjacent, then x, y and planes follow. A plane is a value of z; if
// SKEWED, it is a value of (x + y + z) mod N, which makes each wavefront of LU's sweeps contiguous.
#pragma once

#include "include/intrinsics.cuh"

constexpr int kInner = N - 2;  // interior points along an axis
constexpr int kComponents = 5;

// Each row's interior starts on a 32-byte sector: x = 1 is stored at a multiple of four points.
constexpr int kRowPoints = round_up(N, 4), kLeadPoints = 3;
constexpr i64 kFieldDoubles = (i64(N) * N * kRowPoints + 8) * kComponents;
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

// Up to `Runs` runs of up to `Points` consecutive points, which `Threads` threads copy in 16-byte
// pieces. Runs start at an odd x. On chip they lie `Pitch` points apart.
template <int Runs, int Points, int Threads, int Pitch = Points>
struct Box {
  static_assert(Pitch % 2 == 0 && Points <= Pitch);
  static constexpr int kDoubles = Runs * Pitch * kComponents;

  int thread;
  Index run_stride;
  int first_run, end_run, points;  // the part that lies in the grid

  // Joins the thread's open group of asynchronous copies. May bring one double too many.
  __device__ void fetch(double* shared, const double* field) const {
    for_each_piece([&](int near, i64 far, bool) { copy_async(shared + near, field + far); });
  }

  // For a destination that is not shared memory.
  __device__ void load(double* copy, const double* field) const {
    for_each_piece([&](int near, i64 far, bool) { move(copy + near, field + far); });
  }

  __device__ void store(double* field, const double* copy) const {
    for_each_piece([&](int near, i64 far, bool whole) {
      if (whole || N % 2 == 0)
        move(field + far, copy + near);
      else
        field[far] = copy[near];
    });
  }

 private:
  static __device__ void move(double* to, const double* from) {
    *reinterpret_cast<double2*>(to) = *reinterpret_cast<const double2*>(from);
  }

  template <class Visit>
  __device__ void for_each_piece(Visit visit) const {
    constexpr int kPerRun = ceil_div(Points * kComponents, 2);
    // Where every run has its own threads, a thread's pieces lie at constant offsets.
    constexpr int kTeam = Threads % Runs == 0 && Threads / Runs >= 4 ? Threads / Runs : 0;
    constexpr int kRounds = kTeam ? ceil_div(kPerRun, kTeam) : ceil_div(Runs * kPerRun, Threads);
#pragma unroll 16
    for (int round = 0; round < kRounds; ++round) {
      const u32 width = kTeam ? kTeam : kPerRun, piece = thread + (kTeam ? 0 : round * Threads);
      const int run = piece / width, at = 2 * (piece % width + round * kTeam);
      if (first_run <= run && run < min(end_run, Runs) && at < points * kComponents)
        visit(run * Pitch * kComponents + at, i64(run * run_stride) + at,
              at + 1 < points * kComponents);
    }
  }
};
