// The stages of a pipeline through which a block passes its tile, one z plane after another.
//
// A thread holds a patch of each plane in registers, 2 points wide and ROWS high. A warp's patches
// lie side by side, and the warps one above another. Each stencil spoils one more ring of points
// at the tile's rim, so tiles overlap by a halo whose results are dropped.
#pragma once

#include "include/intrinsics.cuh"
#include "mg/charges.cuh"
#include "mg/operators.cuh"

constexpr int kThreads = WARPS * kWarpSize;
constexpr int kPairs = ROWS / 2;  // of rows: each pair lies over one point of the coarser grid
static_assert(ROWS % 2 == 0);

#define FOR_EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)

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

// Where this thread's patches lie in a grid of n^3, and which of their points are its own.
template <int Halo>
struct Column {
  int n;
  int x, y;        // the patch's first point, not yet wrapped; both are even
  int begin, end;  // the block's own planes
  bool owns[kPairs];

  __device__ Column(int n, int depth) : n(n) {
    constexpr int kWidth = 2 * kWarpSize - 2 * Halo, kHeight = WARPS * ROWS - 2 * Halo;
    const int i = threadIdx.x % kWarpSize * 2 - Halo, j = threadIdx.x / kWarpSize * ROWS - Halo;
    // Threads past the last tile's halo all load the same points, which costs no traffic.
    const u32 along = blockIdx.x * kWidth + i + Halo;
    x = along % (n + 2 * Halo) - Halo;
    y = min(int(along / (n + 2 * Halo)) * kHeight + j, n + Halo - 2);
    begin = blockIdx.z * depth;
    end = min(begin + depth, n);
    FOR_EACH(pair, kPairs)
    owns[pair] = u32(i) < kWidth && u32(j + 2 * pair) < kHeight && u32(x) < n && y + 2 * pair < n;
  }

  __device__ bool owns_plane(int z) const { return begin <= z && z < end; }

  template <class T>
  __device__ T* row(T* grid, int j, int z) const {
    return grid + wrapped(n, 0, 0, z) + u32(wrapped(n, x, y + j / 2 * 2, 0)) + j % 2 * n;
  }

  template <class T>
  __device__ T* coarse_point(T* coarse, int i, int pair, int z) const {
    return coarse + wrapped(n / 2, 0, 0, z >> 1) +
           u32(wrapped(n / 2, (x >> 1) + i, (y >> 1) + pair, 0));
  }

  __device__ Patch load(const double* grid, int z) const {
    Patch patch;
    FOR_EACH(j, ROWS) {
      const double2 both = *reinterpret_cast<const double2*>(row(grid, j, z));
      patch.at[j][0] = both.x;
      patch.at[j][1] = both.y;
#if PREFETCH && !defined(EMULATED)
      if (z + PREFETCH < end + Halo)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(row(grid, j, z + PREFETCH)));
#endif
    }
    return patch;
  }

  __device__ void store(double* grid, int z, const Patch& patch) const {
    FOR_EACH(j, ROWS) {
      if (owns[j / 2] && owns_plane(z))
        *reinterpret_cast<double2*>(row(grid, j, z)) = {patch.at[j][0], patch.at[j][1]};
    }
  }
};

struct Reader {
#if ASYNC
  __device__ double2* slot(int j, int z) {
    return dynamic_shared<double2>() + ((z & (ASYNC - 1)) * ROWS + j) * kThreads + threadIdx.x;
  }
  template <int Halo>
  __device__ void request(const Column<Halo>& column, const double* grid, int z) {
    FOR_EACH(j, ROWS) {
#ifdef EMULATED
      *slot(j, z) = *reinterpret_cast<const double2*>(column.row(grid, j, z));
#else
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                       u32(__cvta_generic_to_shared(slot(j, z)))),
                   "l"(column.row(grid, j, z))
                   : "memory");
#endif
    }
#ifndef EMULATED
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
  }
  template <int Halo>
  __device__ Reader(const Column<Halo>& column, const double* grid, int z) {
    FOR_EACH(k, ASYNC) request(column, grid, z + k);
  }
  template <int Halo>
  __device__ Patch take(const Column<Halo>& column, const double* grid, int z) {
#ifndef EMULATED
    asm volatile("cp.async.wait_group %0;" ::"n"(ASYNC - 1) : "memory");
#endif
    Patch patch;
    FOR_EACH(j, ROWS) {
      const double2 both = *slot(j, z);
      patch.at[j][0] = both.x;
      patch.at[j][1] = both.y;
    }
    request(column, grid, z + ASYNC);
    return patch;
  }
#else
  Patch ahead;
  template <int Halo>
  __device__ Reader(const Column<Halo>& column, const double* grid, int z)
      : ahead(column.load(grid, z)) {}
  template <int Halo>
  __device__ Patch take(const Column<Halo>& column, const double* grid, int z) {
    const Patch patch = ahead;
    ahead = column.load(grid, z + 1);
    return patch;
  }
#endif
};

// The first and last row of every patch. Even and odd points lie apart, so that no access has a
// bank conflict, and margins give the threads on the tile's rim something to read.
struct Borders {
  static constexpr int kMargin = kWarpSize + 1;
  double points[2][2][kThreads + 2 * kMargin];

  __device__ double& at(int last, int i, int warps_away) {
    return points[last][i & 1][kMargin + threadIdx.x + warps_away * kWarpSize + (i >> 1)];
  }
};

template <class W, class Before>
struct After {
  static constexpr double centre = W::centre * Before::scale, face = W::face * Before::scale,
                          edge = W::edge * Before::scale, corner = W::corner * Before::scale;
};

// A stencil. Each plane that arrives adds its share to three planes of the result, so two planes
// of partial sums are all that it remembers.
template <class W>
struct Stencil {
  Patch behind = {}, level = {};

  // Takes plane z and returns plane z - 1 of the result. Plane z + 1 will be added to `base`.
  // Consecutive calls must use different `borders`: only one barrier parts them.
  __device__ Patch advance(const Patch& in, const Patch& base, Borders& borders) {
    double point[ROWS + 2][2], beside[ROWS + 2][2];  // each point, and its left plus its right
    const auto set_row = [&](int j, double left, double even, double odd, double right) {
      point[j][0] = even, beside[j][0] = left + odd;
      point[j][1] = odd, beside[j][1] = even + right;
    };
    FOR_EACH(i, 2) {
      borders.at(0, i, 0) = in.at[0][i];
      borders.at(1, i, 0) = in.at[ROWS - 1][i];
    }
    const auto own_rows = [&] {
      FOR_EACH(j, ROWS) {
        const double even = in.at[j][0], odd = in.at[j][1];
        set_row(j + 1, __shfl_up_sync(kAllLanes, odd, 1), even, odd,
                __shfl_down_sync(kAllLanes, even, 1));
      }
    };
    if (!LATE) own_rows();
    __syncthreads();
    if (LATE) own_rows();
    FOR_EACH(last, 2) {
      const auto theirs = [&](int i) { return borders.at(last, i, last ? -1 : 1); };
      set_row(last ? 0 : ROWS + 1, theirs(-1), theirs(0), theirs(1), theirs(2));
    }

    Patch out;
    FOR_EACH(j, ROWS) FOR_EACH(i, 2) {
      const double centre = point[j + 1][i];
      const double sides = beside[j + 1][i] + point[j][i] + point[j + 2][i];
      const double corners = beside[j][i] + beside[j + 2][i];
      const double across =
          add_term(W::face, centre, add_term(W::edge, sides, add_term(W::corner, corners)));
      out.at[j][i] = behind.at[j][i] + across;
      behind.at[j][i] = add_term(
          W::edge, corners, add_term(W::face, sides, add_term(W::centre, centre, level.at[j][i])));
      level.at[j][i] = base.at[j][i] + across;
    }
    return out;
  }
};

// Trilinear interpolation from the coarser grid (NPB's interp).
struct Interpolation {
  double below[kPairs + 1][2], above[kPairs + 1][2];  // the coarse points around the patch

  // Starts to load what the even plane z needs.
  template <int Halo>
  __device__ void fetch(const Column<Halo>& column, const double* coarse, int z) {
    FOR_EACH(j, kPairs + 1) FOR_EACH(i, 2) {
      if (SHUF && i == 0) continue;
      below[j][i] = above[j][i];
      above[j][i] = *column.coarse_point(coarse, i - 1, j - 1, z);
    }
  }

  __device__ Patch added_to(Patch u, bool odd_plane) const {
    double line[kPairs + 1][2];  // sums along z and x; the halving comes last
    FOR_EACH(j, kPairs + 1) {
      FOR_EACH(i, 2) line[j][i] = odd_plane ? above[j][i] : below[j][i] + above[j][i];
      if (SHUF) line[j][0] = __shfl_up_sync(kAllLanes, line[j][1], 1);
      line[j][0] += line[j][1];
    }
    FOR_EACH(j, ROWS) FOR_EACH(i, 2) {
      const double sum = j % 2 ? line[j / 2 + 1][i] : line[j / 2][i] + line[j / 2 + 1][i];
      u.at[j][i] = fma(0.125 * (1 << (i + j % 2 + odd_plane)), sum, u.at[j][i]);
    }
    return u;
  }
};

// Restriction to the coarser grid, whose weights are a product of (1, 2, 1) along each axis.
struct Restriction {
  // Sums over the planes so far: for each coarse point, then of the patch's first row alone, which
  // the last coarse point of the warp before needs.
  double sums[kPairs + 1] = {};

  template <int Halo>
  __device__ void advance(const Column<Halo>& column, const Patch& r, int z, bool odd_plane,
                          double* coarse) {
    double plane[kPairs + 1];
    FOR_EACH(pair, kPairs + 1) {
      double line[2];
      FOR_EACH(i, 2) {
        const int j = 2 * pair % ROWS;
        line[i] = r.at[j][i];
        if (pair < kPairs) line[i] = fma(2.0, r.at[j + 1][i], line[i]);
        if (pair < kPairs - 1) line[i] += r.at[j + 2][i];
      }
      plane[pair] = fma(2.0, line[1], line[0]) + __shfl_down_sync(kAllLanes, line[0], 1);
      sums[pair] = fma(odd_plane ? 2.0 : 1.0, plane[pair], sums[pair]);
    }
    if (odd_plane) return;

    __shared__ double first_rows[kThreads + kWarpSize];
    first_rows[threadIdx.x] = sums[kPairs];
    __syncthreads();
    sums[kPairs - 1] += first_rows[threadIdx.x + kWarpSize];
    FOR_EACH(pair, kPairs) {
      if (column.owns[pair] && column.owns_plane(z - 1))
        *column.coarse_point(coarse, 0, pair, z - 1) =
            Projection::scale * MinusLaplacian::scale * sums[pair];
    }
    FOR_EACH(pair, kPairs + 1) sums[pair] = plane[pair];
  }
};

// The finest grid's right-hand side. A thread knows the next plane where its patch holds a charge.
struct RightHandSide {
  int next;

  // Finds the first such plane after z, and returns the charges in plane z.
  template <int Halo>
  __device__ Patch look_up(const Column<Halo>& column, const Charge* charges, int z) {
    u32 positive = 0, negative = 0;
    int distance = N;
#pragma unroll 2
    for (int c = 0; c < kCharges; ++c) {
      const Charge charge = charges[c];
      const int i = (charge.x - column.x) & (N - 1), j = (charge.y - column.y) & (N - 1);
      const int planes = (charge.z - z) & (N - 1);
      if (i >= 2 || j >= ROWS) continue;
      if (planes > 0)
        distance = min(distance, planes);
      else if (charge.sign > 0)
        positive |= 1 << (2 * j + i);
      else
        negative |= 1 << (2 * j + i);
    }
    next = z + distance;
    Patch v;
    FOR_EACH(j, ROWS)
    FOR_EACH(i, 2) v.at[j][i] = int(positive >> (2 * j + i) & 1) - int(negative >> (2 * j + i) & 1);
    return v;
  }

  template <int Halo>
  __device__ void add_to(Patch& r, const Column<Halo>& column, const Charge* charges, int z) {
    if (z == next) r = r.plus(1 / MinusLaplacian::scale, look_up(column, charges, z));
  }
};
