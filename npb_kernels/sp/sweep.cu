// SP's three sweeps (NPB's x_solve, y_solve, z_solve), with the changes of variable around them
// and, along z, the update (add). A block keeps a tile of whole lines on chip, so the factors
// never reach memory.
//
// Constants (-D):
//   DT                the time step
//   LINES             in a tile: 2, 4 or 8
//   THREADS           in a block
//   POINTS            that a thread takes
//   RESIDENT          blocks on a multiprocessor
//   ON_CHIP           whether a tile fits shared memory
//   FIRST_DOUBLES     in the first half of its workspace
//   SECOND_DOUBLES    in the second
//   WITH_RESIDUAL     whether the sweeps also compute the residual
//   PREFETCH_LAYERS   how far ahead a block asks L2 for data, or 0
//   LAG_LAYERS        how far y follows x in `sweep_x_and_y`
//   OWNER_FACTORISES  whether lanes that share a system have its factors from one of them
//   and those of cfd/grid.cuh

#include "include/opaque.cuh"
#include "include/overlap.cuh"
#include "sp/residual.cuh"

// visit(i) for each of the thread's points.
template <int Axis, class Visit>
__device__ void for_each_point(const Tile<Axis>& tile, Visit visit) {
  constexpr int kUnroll = ON_CHIP ? POINTS : 1;
  if (!tile.has_points()) return;
#pragma unroll kUnroll
  for (int i = 0; i < POINTS; ++i) visit(i);
}

// Forms the systems from copies of u and `work`. `work` holds the last sweep's waves or, along x,
// the residual.
template <int Axis>
__device__ void form_systems(const Tile<Axis>& tile, State* states, Workspace& space) {
  const Systems<Axis> systems(tile, space);
  for_each_point(tile, [&](int i) { states[i] = State::load(space.first + tile.place(i)); });
  __syncthreads();
  Medium media[POINTS];
  for_each_point(tile, [&](int i) {
    const Acoustics gas(states[i]);
    const State given = kSystemScale * State::load(space.second + tile.place(i));
    const Primitive change =
        Axis == 0 ? gas.to_primitive(given) : Primitive::from_waves<(Axis + 2) % 3>(given);
    systems.set_waves(i, change.waves<Axis>());
    if (Axis == 0) media[i] = Medium::along<Axis>(gas);
  });
  __syncthreads();
  for_each_point(tile, [&](int i) {
    systems.set_medium(i, Axis == 0 ? media[i] : Medium::along<Axis>(Acoustics(states[i])));
  });
}

// The same along x, from copies of the forcing term and the differences along z.
__device__ inline void form_systems_with_residual(const Tile<0>& tile, const double* u,
                                                  Workspace& space) {
  State sums[POINTS];
  Medium media[POINTS];
  for_each_point(tile, [&](int i) {
    sums[i] = State::load(space.first + tile.place(i)) + State::load(space.second + tile.place(i));
  });
  __syncthreads();
  complete_residual(tile, u, sums, space, [&](int i, const Acoustics& gas) {
    sums[i] = gas.to_primitive(kSystemScale * DT * sums[i]).waves<0>();
    media[i] = Medium::along<0>(gas);
  });
  __syncthreads();
  const Systems<0> systems(tile, space);
  for_each_point(tile, [&](int i) {
    systems.set_waves(i, sums[i]);
    systems.set_medium(i, media[i]);
  });
}

// Adds the solution to the states.
__device__ inline void update(const Tile<2>& tile, State* states, double* u, double* work,
                              Workspace& space) {
  if (WITH_RESIDUAL) fetch_boundary(tile, u, space);
  for_each_point(tile, [&](int i) {
    const Primitive change = Primitive::from_waves<2>(Systems<2>(tile, space).waves(i));
    for (double& component : states[i].component) component = opaque(component);
    const State updated = states[i] + Acoustics(states[i]).to_conserved(change);
    if (tile.owns(i)) updated.store(lines_along_z(space) + tile.place(i));
  });
  await_fetches();
  tile.store(u, lines_along_z(space));
  if (WITH_RESIDUAL) store_differences(tile, work, space);
}

// L2 is asked for `later_layer`, unless that is 0.
template <int Axis>
__device__ void solve_tile(const Tile<Axis>& tile, int later_layer, double* u, double* work,
                           const double* forcing, Workspace& space) {
  constexpr bool kFormsResidual = WITH_RESIDUAL && Axis == 0;
  // Where y follows x, L2 needs its room for what lies between them.
  constexpr bool kLastUse = LAG_LAYERS && (kFormsResidual || Axis == 1);
  tile.template fetch<kLastUse>(space.first, kFormsResidual ? forcing : u);
  await_previous_launch();  // which wrote `work`, but not that field
  tile.fetch(space.second, work);
  tile.prefetch(later_layer, u);
  tile.prefetch(later_layer, work);
  if (kFormsResidual) tile.prefetch(later_layer, forcing);
  await_fetches();

  State states[POINTS];
  if constexpr (kFormsResidual)
    form_systems_with_residual(tile, u, space);
  else
    form_systems(tile, states, space);
  const Systems<Axis> systems(tile, space);
  systems.pad();
  __syncthreads();
  systems.solve();
  __syncthreads();
  admit_next_launch();

  if constexpr (Axis == 2) {
    update(tile, states, u, work, space);
  } else {
    for_each_point(tile, [&](int i) {
      const State waves = systems.waves(i);
      if (tile.owns(i)) waves.store(space.second + tile.place(i));
    });
    __syncthreads();
    tile.template store<kLastUse && Axis == 1>(work, space.second);
  }
}

// Where lines are too long for shared memory, each block has a workspace in `overflow`.
template <int Axis>
__global__ void __launch_bounds__(THREADS, RESIDENT)
    sweep(double* u, double* work, const double* forcing, Workspace* overflow) {
  for (int number = blockIdx.x; number < kTilesPerLayer * kInner; number += gridDim.x) {
    // Each kernel starts among the planes that the last one left in L2.
    const auto layer = [&](int ahead) {
      const int done = number / kTilesPerLayer + ahead;
      return Axis == 0 ? kInner - done : 1 + done;
    };
    solve_tile(Tile<Axis>(number % kTilesPerLayer, layer(0)), layer(PREFETCH_LAYERS), u, work,
               forcing, ON_CHIP ? *dynamic_shared<Workspace>() : overflow[blockIdx.x]);
    if (ON_CHIP) return;
    __syncthreads();
  }
}

#if LAG_LAYERS  // kernels that are not used would still take time to compile
// Two sweeps for one trip to memory: a plane is swept along y while it is still in L2. Tickets go
// to a plane's tiles along x, then to an earlier plane's along y, and so on in turn.
// `finished` counts each plane's tiles of both sweeps. Both counters wrap to zero at their end.
__global__ void __launch_bounds__(THREADS, RESIDENT)
    sweep_x_and_y(double* u, double* work, const double* forcing, u32* tickets, int* finished) {
  await_previous_launch();
  u32& drawn = *dynamic_shared<u32>();
  if (threadIdx.x == 0) drawn = atomicInc(tickets, gridDim.x - 1);
  __syncthreads();
  const int number = drawn % kTilesPerLayer, turn = drawn / kTilesPerLayer;
  const bool along_y = turn % 2;
  const int plane = kInner - turn / 2 + (along_y ? LAG_LAYERS : 0);
  if (!is_interior(plane)) return;
  if (along_y && threadIdx.x == 0)
    while (load_acquiring(finished + plane) < kTilesPerLayer) continue;
  __syncthreads();

  Workspace& space = *dynamic_shared<Workspace>();
  if (along_y) {
    solve_tile(Tile<1>(number, plane), 0, u, work, forcing, space);
    if (threadIdx.x == 0)
      atomicInc(reinterpret_cast<u32*>(finished + plane), 2 * kTilesPerLayer - 1);
  } else {
    solve_tile(Tile<0>(number, plane), 0, u, work, forcing, space);
    __syncthreads();
    if (threadIdx.x == 0) increment_releasing(finished + plane);
  }
}

__global__ void clear_counts(int* finished) {
  for (int plane = threadIdx.x; plane < N; plane += blockDim.x) finished[plane] = 0;
}
#endif

#if WITH_RESIDUAL
// What a sweep along z would have left for the first step.
__global__ void __launch_bounds__(THREADS, RESIDENT) differences_along_z(double* u, double* work) {
  Workspace& space = *dynamic_shared<Workspace>();
  const Tile<2> tile(blockIdx.x % kTilesPerLayer, 1 + blockIdx.x / kTilesPerLayer);
  tile.fetch(lines_along_z(space), u);
  fetch_boundary(tile, u, space);
  await_fetches();
  store_differences(tile, work, space);
}
#endif
