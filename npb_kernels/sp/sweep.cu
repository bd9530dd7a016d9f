// SP's three sweeps (NPB's x_solve, y_solve, z_solve), with the changes of variable around them
// and, along z, the update (add). A block keeps a tile of whole lines on chip, so the factors
// never reach memory. A layer is the plane of the grid that a tile lies in.
//
// Constants (-D):
//   DT                the time step
//   LINES             in a tile: 2, 4 or 8
//   PITCH             points from one line along x to the next, on chip
//   THREADS           in a block
//   RESIDENT          blocks on a multiprocessor
//   ON_CHIP           whether a tile fits shared memory
//   WORKSPACE_BYTES   what it takes
//   PREFETCH_LAYERS   how far ahead a block asks L2 for data, or 0
//   LAG_LAYERS        how far y follows x in `sweep_x_and_y`
//   OWNER_FACTORISES  whether lanes that share a system have its factors from one of them
//   and those of cfd/grid.cuh

#include "sp/pentadiagonal.cuh"
#include "sp/waves.cuh"

constexpr int kTilesPerLayer = ceil_div(kInner, LINES);

// Doubles from a point to the next along its line, and across the lines. Lines along x lie PITCH
// points apart, which staggers their banks. Others are interleaved.
template <int Axis>
struct Layout {
  using Runs = Box<kInner, LINES, THREADS>;
  static constexpr int kAlong = LINES * kComponents, kAcross = kComponents;
};
template <>
struct Layout<0> {
  using Runs = Box<LINES, kInner, THREADS, PITCH>;
  static constexpr int kAlong = kComponents, kAcross = PITCH * kComponents;
};

struct Workspace {
  double waves[LINES * PITCH * kComponents];
  union {
    double u[LINES * PITCH * kComponents];
    double2 bands[3]
                 [(kInner | 2) * LINES];  // interleaved, and padded to stagger the systems' banks
  };
};
static_assert(sizeof(Workspace) == WORKSPACE_BYTES);

// A thread takes one end of one line, for one wave. The three waves that share a system must be in
// one warp, so where they do not fit it, a thread takes all three.
template <int Axis>
__device__ void solve_systems(Workspace& space, int lines) {
  using L = Layout<Axis>;
  constexpr int kEnds = 2 * LINES, kSides = 3 * kEnds <= kWarpSize ? 1 : 3;
  constexpr int kSoundFrom = kComponents * kEnds <= kWarpSize ? kSound * kEnds : kWarpSize;
  static_assert(kEnds <= kWarpSize && kSoundFrom + 2 * kEnds <= THREADS);
  const u32 thread = threadIdx.x;
  const bool sound = thread >= kSoundFrom;
  const int line = thread % LINES,
            wave = sound ? kSound + (thread - kSoundFrom) / kEnds : thread / kEnds;
  const bool solves = line < lines && (sound ? wave < kComponents : wave + kSides <= kSound);
  const u32 lanes = __ballot_sync(kAllLanes, solves);
  if (!solves) return;
  double2* const bands = space.bands[sound ? 1 + wave - kSound : 0] + line;
  double* const values = space.waves + line * L::kAcross + wave;
  const int owner = kSides == 1 && !sound ? thread % kEnds : thread % kWarpSize;
  if (kSides == 1 || sound)
    HalfSystem<1, L::kAlong>::solve(bands, values, lanes, owner);
  else
    HalfSystem<3, L::kAlong>::solve(bands, values, lanes, owner);
}

// A layer's tiles share out its rows, since memory gives whole rows faster than a tile's pieces.
template <int Axis>
__device__ void prefetch_rows(int first, int layer, const double* u, const double* work) {
  const int thread = THREADS - 1 - threadIdx.x, row = first + thread / 2;
  if (!PREFETCH_LAYERS || thread >= 2 * LINES || !is_interior(row) || !is_interior(layer)) return;
  const Index origin = Axis == 2 ? offset_of(1, layer, row) : offset_of(1, row, layer);
  prefetch_span((thread % 2 ? u : work) + origin, round_up(kInner * int(sizeof(State)), 16));
}

// visit(i, offset) for the thread's i-th point. All of them lie on one line.
template <int Axis, class Visit>
__device__ void for_each_point(int lines, Visit visit) {
  using L = Layout<Axis>;
  constexpr int kRounds = ceil_div(LINES * kInner, THREADS), kUnroll = ON_CHIP ? kRounds : 1;
  const int line = threadIdx.x % LINES, along = threadIdx.x / LINES;
  if (kInner % LINES && line >= lines) return;
#pragma unroll kUnroll
  for (int i = 0; i < kRounds; ++i) {
    const int first = i * (THREADS / LINES);
    if (i < LINES * kInner / THREADS || first + along < kInner)
      visit(i, line * L::kAcross + (first + along) * L::kAlong);
  }
}

template <int Axis>
__device__ void solve_tile(int tile, int layer, int later_layer, double* u, double* work,
                           Workspace& space) {
  const int first = 1 + tile * LINES, lines = min(LINES, N - 1 - first);
  const Index origin = Axis == 0   ? offset_of(1, first, layer)
                       : Axis == 1 ? offset_of(first, 1, layer)
                                   : offset_of(first, layer, 1);
  const typename Layout<Axis>::Runs runs = {int(threadIdx.x), Axis == 2 ? kPlaneStride : kRowStride,
                                            0, Axis == 0 ? lines : kInner,
                                            Axis == 0 ? kInner : lines};

  // Load the lines.
  if (ON_CHIP) {
    runs.fetch(space.u, u + origin);
    runs.fetch(space.waves, work + origin);
    commit_copies();
    prefetch_rows<Axis>(first, later_layer, u, work);
    wait_for_copies();
  } else {
    runs.load(space.u, u + origin);
    runs.load(space.waves, work + origin);
  }
  __syncthreads();
  State states[ceil_div(LINES * kInner, THREADS)];
  for_each_point<Axis>(lines,
                       [&](int i, int offset) { states[i] = State::load(space.u + offset); });
  __syncthreads();  // the bands take their place

  // Change to this axis's waves, and form their systems.
  for_each_point<Axis>(lines, [&](int i, int offset) {
    const Acoustics gas(states[i]);
    double* const waves = space.waves + offset;
    const Primitive change = Axis == 0 ? gas.to_primitive(State::load(waves))
                                       : Primitive::from_waves<(Axis + 2) % 3>(State::load(waves));
    change.waves<Axis>().store(waves);
    const int point = i * THREADS + threadIdx.x;
    const bool first_half = point < (kInner + 1) / 2 * LINES;
    const double2 with_gas =
        add_convection(diffusion_bands<Axis>(gas.volume), gas.velocity[Axis], first_half);
    space.bands[0][point] = with_gas;
    space.bands[1][point] = add_convection(with_gas, gas.sound_speed, first_half);
    space.bands[2][point] = add_convection(with_gas, -gas.sound_speed, first_half);
  });
  __syncthreads();

  // Solve.
  solve_systems<Axis>(space, lines);
  __syncthreads();

  // Store the waves or, after the last sweep, the new state.
  if (Axis == 2) {
    for_each_point<Axis>(lines, [&](int i, int offset) {
      double* const waves = space.waves + offset;
      const Primitive change = Primitive::from_waves<Axis>(State::load(waves));
      for (double& component : states[i].component) component = opaque(component);
      (states[i] + Acoustics(states[i]).to_conserved(change)).store(waves);
    });
    __syncthreads();
  }
  runs.store((Axis == 2 ? u : work) + origin, space.waves);
}

// Where lines are too long for shared memory, each block has a workspace in `overflow`.
template <int Axis>
__global__ void __launch_bounds__(THREADS, RESIDENT)
    sweep(double* u, double* work, Workspace* overflow) {
  for (int tile = blockIdx.x; tile < kTilesPerLayer * kInner; tile += gridDim.x) {
    // Each kernel starts among the planes that the last one left in L2.
    const auto layer = [&](int ahead) {
      const int done = tile / kTilesPerLayer + ahead;
      return Axis == 0 ? kInner - done : 1 + done;
    };
    solve_tile<Axis>(tile % kTilesPerLayer, layer(0), layer(PREFETCH_LAYERS), u, work,
                     ON_CHIP ? *dynamic_shared<Workspace>() : overflow[blockIdx.x]);
    if (ON_CHIP) return;
    __syncthreads();
  }
}

// Two sweeps for one trip to memory: a plane is swept along y while it is still in L2. Tickets go
// to a plane's tiles along x, then to an earlier plane's along y, and so on in turn.
// `finished` counts each plane's tiles of both sweeps. Both counters wrap to zero at their end.
__global__ void __launch_bounds__(THREADS, RESIDENT)
    sweep_x_and_y(double* u, double* work, u32* tickets, int* finished) {
  u32& drawn = *dynamic_shared<u32>();
  if (threadIdx.x == 0) drawn = atomicInc(tickets, gridDim.x - 1);
  __syncthreads();
  const int tile = drawn % kTilesPerLayer, turn = drawn / kTilesPerLayer;
  const bool along_y = turn % 2;
  const int plane = kInner - turn / 2 + (along_y ? LAG_LAYERS : 0);
  if (!is_interior(plane)) return;
  if (along_y && threadIdx.x == 0)
    while (load_acquiring(finished + plane) < kTilesPerLayer) continue;
  __syncthreads();

  Workspace& space = *dynamic_shared<Workspace>();
  if (along_y) {
    solve_tile<1>(tile, plane, 0, u, work, space);
    if (threadIdx.x == 0)
      atomicInc(reinterpret_cast<u32*>(finished + plane), 2 * kTilesPerLayer - 1);
  } else {
    solve_tile<0>(tile, plane, plane - PREFETCH_LAYERS, u, work, space);
    __syncthreads();
    if (threadIdx.x == 0) increment_releasing(finished + plane);
  }
}

__global__ void clear_counts(int* finished) {
  for (int plane = threadIdx.x; plane < N; plane += blockDim.x) finished[plane] = 0;
}
