// The residual of the steady equations (NPB's compute_rhs and rhs), in one pass over memory.
//
// A block marches a TILE_X by TILE_Y column through the planes. Only the current plane is needed
// on chip: each value in it is added at once to the sums of the planes whose stencil it lies in,
// and the oldest sum is then complete. A skewed layout changes only which sum a neighbour goes to.
//
// Constants (-D):
//   TILE_X, TILE_Y, PLANES  the part of the grid that a block takes
//   STAGES                  planes on chip or on their way
//   THREADS                 in a block
//   RESIDENT                blocks on a multiprocessor
//   SHARED_BYTES            what the stages take
//   and those of grid.cuh

#include "cfd/gas.cuh"

constexpr int kReach = 2;
constexpr int kWindowX = TILE_X + 2 * kReach, kWindowY = TILE_Y + 2 * kReach;
using Window = Box<kWindowY, kWindowX, THREADS>;
using Tile = Box<TILE_Y, TILE_X, THREADS>;
using TileInWindow = Box<TILE_Y, TILE_X, THREADS, kWindowX>;
constexpr int kTileOffset = (kReach * kWindowX + kReach) * kComponents;

struct Stage {
  double u[Window::kDoubles];
  double sum[Tile::kDoubles];  // the forcing term, then the result
};
static_assert(STAGES * sizeof(Stage) == SHARED_BYTES);

// What a point adds to the residual one step to its `Side` (-1 or 1). The fourth difference is
// one-sided near the boundary, which comes to leaving the boundary's values out of it.
template <int Axis, int Side>
__device__ inline void add_adjacent(State& sum, const Gas& gas, int coordinate) {
  const double own =
      kSecondDifference * kDiffusion<Axis> + (is_interior(coordinate) ? 4 * kDissipation : 0);
  sum = add_fluxes<Axis>(sum, gas, own, Side * kFirstDifference, kSecondDifference);
}

// What an interior point adds to its own residual, for all three axes.
__device__ inline void add_centre(State& sum, const Gas& gas, int x, int y, int z) {
  constexpr double kFriction = -2 * kSecondDifference * kViscosity;
  constexpr double kOwn = -2 * kSecondDifference * (kDiffusion<0> + kDiffusion<1> + kDiffusion<2>);
  const auto weight = [](int at) { return at == 1 || at == kInner ? 5 : 6; };
  sum += (kOwn - kDissipation * (weight(x) + weight(y) + weight(z))) * gas.u;
  for (int i = 0; i < 3; ++i) sum[kMomentum + i] += kFriction * 10 / 3 * gas.velocity[i];
  sum[kEnergy] += kFriction * (10.0 / 3 - 3 * kConduction) * gas.kinetic;
  sum[kEnergy] += kFriction * 3 * kConduction * gas.energy;
}

// Adds the two neighbours to one `Side` along x or y. `sums` is centred on the current plane.
template <int Axis, int Side>
__device__ inline void add_neighbours(State* sums, const double* centre, int coordinate) {
  constexpr int kStep = Side * kComponents * (Axis == 0 ? 1 : kWindowX);
  const Gas adjacent(State::load(centre + kStep));
  add_adjacent<Axis, -Side>(sums[-Side * SKEWED], adjacent, coordinate + Side);
  // A weight of zero, not a branch, so that the four neighbours' arithmetic can overlap.
  const bool far = is_interior(coordinate + 2 * Side);
  sums[-2 * Side * SKEWED] +=
      (far ? -kDissipation : 0) * State::load(centre + (far ? 2 * kStep : 0));
}

// result = scale * (forcing + the differences of u), at the interior points.
__global__ void __launch_bounds__(THREADS, RESIDENT)
    residual(const double* u, const double* forcing, double scale, double* result) {
  const int thread = threadIdx.x, a = thread % TILE_X, b = thread / TILE_X;
  const int left = 1 + blockIdx.x * TILE_X, front = 1 + blockIdx.y * TILE_Y;
  const int x = left + a, y = front + b;
  const bool has_column = b < TILE_Y && x <= kInner && y <= kInner;
  const int width = min(TILE_X, N - 1 - left), depth = min(TILE_Y, N - 1 - front);
  const Tile tile = {thread, kRowStride, 0, depth, width};
  const TileInWindow tile_in_window = {thread, kRowStride, 0, depth, width};
  const Window window = {thread, kRowStride, kReach - front, N + kReach - front,
                         width + 2 * kReach};

  // Every skewed plane holds interior points.
  const int first = !SKEWED + blockIdx.z * PLANES, end = min(first + PLANES, N - !SKEWED);
  const auto wrap = [](int plane) { return u32(plane + 3 * N) % N; };
  const auto stage = [=](int plane) {
    return dynamic_shared<Stage>() + u32(plane + kReach) % STAGES;
  };
  // Of the planes before and after its own, a block needs no neighbours along x and y.
  const auto needs_window = [=](int plane) { return SKEWED || (first <= plane && plane < end); };
  const auto completes_a_sum = [=](int plane) { return plane >= first + kReach; };
  const auto fetch = [&](int plane) {
    if (plane < end + kReach) {
      const double* corner = u + offset_in_plane(left, front, wrap(plane));
      if (needs_window(plane))
        window.fetch(stage(plane)->u, corner - kReach * (kRowStride + kComponents));
      else
        tile_in_window.fetch(stage(plane)->u + kTileOffset, corner);
      if (completes_a_sum(plane))
        tile.fetch(stage(plane)->sum, forcing + offset_in_plane(left, front, plane - kReach));
    }
    commit_copies();
  };

  for (int ahead = 0; ahead < STAGES - 1; ++ahead) fetch(first - kReach + ahead);
  State open_sums[2 * kReach + 1] = {};
  State* const sums = open_sums + kReach;
  for (int plane = first - kReach;; ++plane) {
    wait_for_copies<STAGES - 2>();
    __syncthreads();

    // Store the last result. A thread stores the very pieces that its fetch then replaces.
    if (completes_a_sum(plane - 1))
      tile.store(result + offset_in_plane(left, front, plane - 1 - kReach), stage(plane - 1)->sum);
    if (plane == end + kReach) return;
    fetch(plane + STAGES - 1);
    if (!has_column) continue;

    // Add the neighbours within the plane.
    const double* centre = stage(plane)->u + kTileOffset + (b * kWindowX + a) * kComponents;
    sums[kReach] = {};
    if (needs_window(plane)) {
      add_neighbours<0, -1>(sums, centre, x);
      add_neighbours<0, 1>(sums, centre, x);
      add_neighbours<1, -1>(sums, centre, y);
      add_neighbours<1, 1>(sums, centre, y);
    }

    // Add the thread's own point to the five sums, of which the oldest is then complete.
    const int z = wrap(plane - SKEWED * (x + y));
    const Gas gas(State::load(centre));
    const State far = (is_interior(z) ? -kDissipation : 0) * gas.u;
    double* const slot = stage(plane)->sum + thread * kComponents;
    if (completes_a_sum(plane)) (scale * (sums[-2] + far + State::load(slot))).store(slot);
    add_adjacent<2, -1>(sums[-1], gas, z);
    add_centre(sums[0], gas, x, y, z);
    add_adjacent<2, 1>(sums[1], gas, z);
    sums[2] = SKEWED ? sums[2] + far : far;
    for (int i = -kReach; i < kReach; ++i) sums[i] = sums[i + 1];
  }
}
