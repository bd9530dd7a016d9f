// One of SP's three sweeps (NPB's x_solve, y_solve, z_solve), with the changes of variable around
// it (txinvr, ninvr, pinvr, tzetar) and, along z, the update (add).
//
// Along an axis the equations split into five waves. Entropy and two shear waves move with the
// gas, and two sound waves at its speed plus and minus that of sound: three systems a line.
// A block keeps LINES whole lines on chip, so the factors never reach memory.

#include "sp/pentadiagonal.cuh"

// The order of a point's waves. The three that share a system are adjacent.
constexpr int kEntropy = 0, kShear = 1, kSound = 3;

// A correction in the variables that the waves of every axis are sums of.
struct Primitive {
  double entropy;  // the change of density that the pressure does not account for
  double velocity[3];
  double sound;  // the change of pressure, over density times the speed of sound

  template <int Axis>
  static __device__ Primitive from_waves(const State& waves) {
    Primitive change = {waves[kEntropy], {}, 0.5 * (waves[kSound] + waves[kSound + 1])};
    change.velocity[Axis] = 0.5 * (waves[kSound] - waves[kSound + 1]);
    for (int i = 0; i < 2; ++i) change.velocity[(Axis + 1 + i) % 3] = waves[kShear + i];
    return change;
  }

  template <int Axis>
  __device__ State waves() const {
    return {entropy, velocity[(Axis + 1) % 3], velocity[(Axis + 2) % 3], sound + velocity[Axis],
            sound - velocity[Axis]};
  }
};

struct Acoustics : Gas {
  double sound_speed, slowness;

  __device__ explicit Acoustics(const State& state) : Gas(state) {
    const double squared = kGamma * pressure * volume;
    slowness = reciprocal_root(squared);
    sound_speed = squared * slowness;
  }

  __device__ Primitive to_primitive(const State& change) const {
    const Perturbation d(*this, change);
    const double compression = d.pressure * slowness;
    return {change[kDensity] - compression * slowness,
            {d.velocity[0], d.velocity[1], d.velocity[2]},
            compression * volume};
  }

  __device__ State to_conserved(const Primitive& d) const {
    const double compression = d.sound * u[kDensity];
    State change;
    change[kDensity] = d.entropy + compression * slowness;
    for (int i = 0; i < 3; ++i)
      change[kMomentum + i] = u[kDensity] * d.velocity[i] + velocity[i] * change[kDensity];
    change[kEnergy] = kinetic * change[kDensity] + u[kDensity] * dot(velocity, d.velocity) +
                      compression * sound_speed * (1 / (kGamma - 1));
    return change;
  }
};

// Lines along x lie PITCH points apart, which staggers their banks. Others are interleaved.
template <int Axis>
struct Layout {
  using Runs = Box<kInner, LINES, THREADS>;
  static constexpr int kAlong = LINES, kAcross = 1;
};
template <>
struct Layout<0> {
  using Runs = Box<LINES, kInner, THREADS, PITCH>;
  static constexpr int kAlong = 1, kAcross = PITCH;
};

constexpr int kSlots = LINES * PITCH;
constexpr int kSlotsPerThread = ceil_div(kSlots, THREADS);
constexpr int kUnroll = kSlotsPerThread <= 8 ? kSlotsPerThread : 1;

struct Workspace {
  double waves[kSlots * kComponents];
  union {
    double u[kSlots * kComponents];
    double2 bands[3][kSlots];
  };
};
static_assert(sizeof(Workspace) == WORKSPACE_BYTES);

// Half a warp or more takes the systems with three right-hand sides, and other warps the rest.
template <int Axis>
__device__ void solve_systems(Workspace& space, int lines) {
  using L = Layout<Axis>;
  constexpr int kSoundFrom = round_up(2 * LINES, kWarpSize);
  static_assert(kSoundFrom + 4 * LINES <= THREADS);
  const bool sound = threadIdx.x >= kSoundFrom;
  const int pair = (threadIdx.x - sound * kSoundFrom) / 2, line = pair % LINES, wave = pair / LINES;
  const bool solves = line < lines && wave <= sound;
  const u32 pairs = __ballot_sync(kAllLanes, solves);
  if (!solves) return;
  const int slot = line * L::kAcross;
  double* const waves = space.waves + slot * kComponents;
  if (sound)
    HalfSystem<1, L::kAlong>::solve(space.bands[1 + wave] + slot, waves + kSound + wave, pairs);
  else
    HalfSystem<3, L::kAlong>::solve(space.bands[0] + slot, waves + kEntropy, pairs);
}

template <int Axis>
__device__ void solve_lines(int first, int layer, double* u, double* work, Workspace& space) {
  using L = Layout<Axis>;
  const int thread = threadIdx.x, lines = min(LINES, N - 1 - first);
  const Index origin = Axis == 0   ? offset_of(1, first, layer)
                       : Axis == 1 ? offset_of(first, 1, layer)
                                   : offset_of(first, layer, 1);
  const typename L::Runs runs = {thread, Axis == 2 ? kPlaneStride : kRowStride, 0,
                                 Axis == 0 ? lines : kInner, Axis == 0 ? kInner : lines};
  const auto for_each_slot = [&](auto visit) {
#pragma unroll kUnroll
    for (int i = 0; i < kSlotsPerThread; ++i) {
      const u32 slot = i * THREADS + thread;
      const int line = Axis == 0 ? slot / PITCH : slot % LINES;
      if (line < lines && (Axis == 0 ? slot % PITCH : slot / LINES) < kInner) visit(i, slot);
    }
  };

  if (ON_CHIP) {
    runs.fetch(space.u, u + origin);
    runs.fetch(space.waves, work + origin);
    commit_copies();
    wait_for_copies();
  } else {
    runs.load(space.u, u + origin);
    runs.load(space.waves, work + origin);
  }
  __syncthreads();
  State states[kSlotsPerThread];
  for_each_slot([&](int i, int slot) { states[i] = State::load(space.u + slot * kComponents); });
  __syncthreads();  // the bands take their place

  for_each_slot([&](int i, int slot) {
    const Acoustics gas(states[i]);
    double* const waves = space.waves + slot * kComponents;
    const Primitive change = Axis == 0 ? gas.to_primitive(State::load(waves))
                                       : Primitive::from_waves<(Axis + 2) % 3>(State::load(waves));
    change.waves<Axis>().store(waves);
    // The largest eigenvalue of the diffusion stands for all five, and is always that of heat.
    const double diffusion = kDiffusion<Axis> + kConduction * kViscosity * gas.volume;
    space.bands[0][slot] = bands_of(gas.velocity[Axis], diffusion);
    space.bands[1][slot] = bands_of(gas.velocity[Axis] + gas.sound_speed, diffusion);
    space.bands[2][slot] = bands_of(gas.velocity[Axis] - gas.sound_speed, diffusion);
  });
  __syncthreads();
  solve_systems<Axis>(space, lines);
  __syncthreads();

  if (Axis == 2) {
    for_each_slot([&](int i, int slot) {
      double* const waves = space.waves + slot * kComponents;
      const Primitive change = Primitive::from_waves<Axis>(State::load(waves));
      (states[i] + Acoustics(states[i]).to_conserved(change)).store(waves);
    });
    __syncthreads();
  }
  runs.store((Axis == 2 ? u : work) + origin, space.waves);
}

// Where lines are too long for shared memory, each block has a workspace in `overflow`.
// The sweep along z keeps u in registers for the update, so fewer of its blocks are resident.
template <int Axis>
__global__ void __launch_bounds__(THREADS, Axis == 2 && RESIDENT > 2 ? 2 : RESIDENT)
    sweep(double* u, double* work, Workspace* overflow) {
  constexpr int kTilesPerLayer = ceil_div(kInner, LINES);
  for (int tile = blockIdx.x; tile < kTilesPerLayer * kInner; tile += gridDim.x) {
    // Each kernel starts among the planes that the last one left in L2.
    const int layer = Axis == 0 ? kInner - tile / kTilesPerLayer : 1 + tile / kTilesPerLayer;
    solve_lines<Axis>(1 + tile % kTilesPerLayer * LINES, layer, u, work,
                      ON_CHIP ? *dynamic_shared<Workspace>() : overflow[blockIdx.x]);
    if (ON_CHIP) return;
    __syncthreads();
  }
}
