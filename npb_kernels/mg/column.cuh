// A block passes its tile through a pipeline of stages, one z plane after another.
//
// A thread holds a patch of each plane in registers, 2 points wide and ROWS high. A warp's patches
// lie side by side, and the warps one above another. Each stencil spoils one more ring of points
// at the tile's rim, so tiles overlap by a halo whose results are dropped.
#pragma once

#include "include/intrinsics.cuh"
#include "include/store_if.cuh"
#include "mg/operators.cuh"

constexpr int kThreads = WARPS * kWarpSize;
constexpr int kPairs = ROWS / 2;  // of rows: each pair lies over one point of the coarser grid
static_assert(ROWS % 2 == 0);

struct Patch {
  double at[ROWS][2];

  __device__ static Patch filled(double value) {
    Patch patch;
    FOR_EACH(j, ROWS) FOR_EACH(i, 2) patch.at[j][i] = value;
    return patch;
  }

  __device__ Patch plus(double weight, const Patch& other) const {
    Patch sum;
    FOR_EACH(j, ROWS) FOR_EACH(i, 2) sum.at[j][i] = fma(weight, other.at[j][i], at[j][i]);
    return sum;
  }
};

// The first `whole` tiles have a block each. The next `sliced` have one for their first
// `first_depth` planes, and one for every `depth` after those.
struct Schedule {
  int whole, sliced, first_depth, depth;
};

// Where this thread's patches lie in a grid of n^3, and which of their points are its own.
template <int Halo>
struct Column {
  int n;
  int x, y;        // the patch's first point, not yet wrapped; both are even
  int begin, end;  // the block's own planes
  bool owns[kPairs];

  // The strips of the grid, each with its halos, are laid end to end and cut into tiles. A strip's
  // last tile then has no idle threads.
  __device__ Column(int n, Schedule schedule) : n(n) {
    int tile = blockIdx.x;
    begin = 0, end = n;
    if (const int slice = tile - schedule.whole; slice >= 0) {
      tile = schedule.whole + slice % schedule.sliced;
      const int stop = schedule.first_depth + slice / schedule.sliced * schedule.depth;
      begin = slice < schedule.sliced ? 0 : stop - schedule.depth, end = min(stop, n);
    }

    constexpr int kWidth = 2 * kWarpSize - 2 * Halo, kHeight = WARPS * ROWS - 2 * Halo;
    const int i = threadIdx.x % kWarpSize * 2 - Halo, j = threadIdx.x / kWarpSize * ROWS - Halo;
    const u32 along = tile * kWidth + i + Halo, strip = n + 2 * Halo;
    x = along % strip - Halo;
    // Threads past the last strip's halo all load the same points, which costs no traffic.
    y = min(int(along / strip) * kHeight + j, n + Halo - 2);
    FOR_EACH(pair, kPairs) {
      const bool inside = u32(i) < kWidth && u32(j + 2 * pair) < kHeight;
      owns[pair] = inside && u32(x) < n && y + 2 * pair < n;
    }
  }

  __device__ bool owns_plane(int z) const { return u32(z - begin) < end - begin; }

  template <class T>
  __device__ T* row(T* grid, int j, int z) const {
    return grid + wrapped(n, x, y + j / 2 * 2, z) + j % 2 * n;
  }

  template <class T>
  __device__ T* coarse_point(T* coarse, int i, int pair, int z) const {
    return coarse + wrapped(n / 2, (x >> 1) + i, (y >> 1) + pair, z >> 1);
  }

  // `Branchless` helps a pass that has other work to interleave, at a cost in registers.
  template <bool Branchless = false>
  __device__ void store(double* grid, int z, const Patch& patch) const {
    FOR_EACH(j, ROWS) {
      double2* const pair = reinterpret_cast<double2*>(row(grid, j, z));
      if (Branchless)
        store_if(owns[j / 2] & owns_plane(z), pair, {patch.at[j][0], patch.at[j][1]});
      else if (owns[j / 2] & owns_plane(z))
        *pair = {patch.at[j][0], patch.at[j][1]};
    }
  }
};

// Two planes of every thread's patch, at the start of the dynamic shared memory.
constexpr int kStagedPairs = STAGED ? 2 * ROWS * kThreads : 0;

// Reads a column's patches in order, ahead of need: two planes into shared memory where STAGED,
// which leaves the registers to the stencils, and otherwise one into registers.
template <int Halo>
class Reader {
 public:
  __device__ Reader(const Column<Halo>& column, const double* grid, int first)
      : column(column), grid(grid) {
    FOR_EACH(k, kAhead) request(first + k);
  }

  __device__ Patch take(int z) {
    if (STAGED) wait_for_copies<kAhead - 1>();
    Patch patch;
    FOR_EACH(j, ROWS) {
      const double2 both = STAGED ? *slot(j, z) : ahead[j];
      patch.at[j][0] = both.x, patch.at[j][1] = both.y;
    }
    return patch;
  }

  // Uses the place of plane z, once that is taken, for a later one.
  __device__ void refill(int z) { request(z + kAhead); }

 private:
  static constexpr int kAhead = STAGED ? 2 : 1;

  __device__ static double2* slot(int j, int z) {
    return dynamic_shared<double2>() + ((z & 1) * ROWS + j) * kThreads + threadIdx.x;
  }

  __device__ void request(int z) {
    FOR_EACH(j, ROWS) {
      const double2* const from = reinterpret_cast<const double2*>(column.row(grid, j, z));
      if (STAGED)
        copy_async(slot(j, z), from);
      else
        ahead[j] = *from;
    }
    if (!STAGED) return;
    commit_copies();
    // L2 is asked for one more plane. With the rows in turn, a warp's lanes reach all its lines.
    prefetch_line(column.row(grid, threadIdx.x % ROWS, z + 1));
  }

  const Column<Halo>& column;
  const double* grid;
  double2 ahead[ROWS];
};
