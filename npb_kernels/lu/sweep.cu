// The lower (Direction 1) or upper (-1) triangular sweep of SSOR, in one launch.
//
// Points on a plane x + y + z = constant are independent. A block takes a TILE_X by TILE_Y column
// through the planes, a step behind the tiles that it depends on. Latency rules, so each warp has
// one job: to relax points, to move planes to and from memory, or to carry flows between tiles.
//
// The lower sweep leaves D times its solution in `work`. That gives both sweeps one form:
// solve D x = work + inflow. The upper sweep adds its x to u (NPB's update loop).

#include "lu/mail.cuh"
#include "lu/relax.cuh"

constexpr int kCells = TILE_X * TILE_Y;
constexpr int kTilesX = ceil_div(kInner, TILE_X), kTilesY = ceil_div(kInner, TILE_Y);
constexpr int kMovers = kCells / 2, kCouriers = COURIERS * kWarpSize;
using Plane = Box<TILE_Y, TILE_X, kMovers>;
static_assert(THREADS == kCells + kMovers + kCouriers);
static_assert(kMovers % kWarpSize == 0 && TILE_X + TILE_Y <= kWarpSize);
static_assert(STAGES < N, "a plane that wraps around must be stored before it is fetched again");

struct Stage {
  double u[Plane::kDoubles], work[Plane::kDoubles];
};

// Into each cell, counted in the sweep's direction; the last ones leave the tile.
struct Flows {
  State x[TILE_Y][TILE_X + 1], y[TILE_Y + 1][TILE_X];
};

struct Shared {
  Stage stages[STAGES];  // a ring of planes
  Flows flows[2];        // into the even and the odd steps
};

static_assert(sizeof(Shared) == SHARED_BYTES);

template <int Direction>
struct Tile {
  int left, front;  // its first x and y
  int first_plane, steps;

  // Tickets go by diagonals, so a tile waits only for tiles that are running or done.
  __device__ explicit Tile(int ticket) {
    int diagonal = 0;
    const auto length = [](int d) { return min(d, kTilesX - 1) - max(0, d - kTilesY + 1) + 1; };
    for (; ticket >= length(diagonal); ++diagonal) ticket -= length(diagonal);
    const int column = max(0, diagonal - kTilesY + 1) + ticket;
    left = 1 + TILE_X * in_order(column, kTilesX);
    front = 1 + TILE_Y * in_order(diagonal - column, kTilesY);
    steps = width() + depth() + kInner - 2;
    first_plane = left + front + 1 + in_order(0, steps);
  }

  static __device__ int in_order(int i, int count) { return Direction > 0 ? i : count - 1 - i; }
  __device__ int width() const { return min(TILE_X, N - 1 - left); }
  __device__ int depth() const { return min(TILE_Y, N - 1 - front); }
  __device__ int plane(int step) const { return first_plane + Direction * step; }
};

// Every job takes the same steps: some to fill the ring, the tile's own, and one to drain it.
constexpr int kFirstStep = 1 - STAGES;

template <class T>
__device__ inline T* shifted(T* pointer, int bytes) {
  return reinterpret_cast<T*>(reinterpret_cast<char*>(pointer) + bytes);
}

// The bytes from one step's place in a ring to the next step's.
template <class Slot, int Slots>
__device__ inline int to_next(int step) {
  return u32(step + 1 + Slots * STAGES) % Slots ? int(sizeof(Slot))
                                                : (1 - Slots) * int(sizeof(Slot));
}

// Relaxes one column of points.
template <int Direction, bool KeepCorrection>
__device__ void relax(const Tile<Direction>& tile, int cell, Shared& shared) {
  const int a = cell % TILE_X, b = cell / TILE_X;
  const int rank_x = tile.in_order(a, TILE_X), rank_y = tile.in_order(b, TILE_Y);
  const bool exists = a < tile.width() && b < tile.depth();
  int z = tile.plane(0) - (tile.left + a) - (tile.front + b);
  double* u = shared.stages[0].u + cell * kComponents;
  State *along_x = &shared.flows[0].x[b][rank_x], *along_y = &shared.flows[0].y[rank_y][a];
  State along_z = {};
  for (int step = kFirstStep; step < 0; ++step) sync_roles<THREADS>();
  for (int step = 0; step <= tile.steps; ++step, z += Direction) {
    State* const next_x = shifted(along_x, to_next<Flows, 2>(step));
    State* const next_y = shifted(along_y, to_next<Flows, 2>(step));
    if (exists && is_interior(z)) {
      double* const work = u + Plane::kDoubles;
      const Gas gas(State::load(u));
      const State total = (State::load(work) + along_z) + (*along_x + *along_y);
      const Perturbation d = solve_diagonal(gas, total);
      next_x[1] = outflow<0, Direction>(gas, d);
      next_y[TILE_X] = outflow<1, Direction>(gas, d);
      along_z = outflow<2, Direction>(gas, d);
      if (Direction > 0) total.store(work);
      if (Direction < 0) (gas.u + 1 / (OMEGA * (2 - OMEGA)) * d.u).store(u);
      if (KeepCorrection) d.u.store(work);
    }
    u = shifted(u, to_next<Stage, STAGES>(step));
    along_x = next_x;
    along_y = next_y;
    sync_roles<THREADS>();
  }
}

// Stores the last step's results, and fetches a coming plane into their place.
template <int Direction, bool KeepCorrection>
__device__ void move_planes(const Tile<Direction>& tile, int thread, Shared& shared, double* u,
                            double* work) {
  const Plane cells = {thread, kRowStride, 0, tile.depth(), tile.width()};
  const auto origin = [&](int step) {
    return offset_in_plane(tile.left, tile.front, u32(tile.plane(step)) % N);
  };
  Stage* stage = shared.stages;
  for (int step = kFirstStep; step <= tile.steps; ++step) {
    const int ahead = step + STAGES - 1;
    if (step > 0 && Direction < 0) cells.store(u + origin(step - 1), stage->u);
    if (step > 0 && (Direction > 0 || KeepCorrection))
      cells.store(work + origin(step - 1), stage->work);
    if (ahead < tile.steps) {
      cells.fetch(stage->u, u + origin(ahead));
      cells.fetch(stage->work, work + origin(ahead));
    }
    commit_copies();
    stage = shifted(stage, to_next<Stage, STAGES>(ahead));
    wait_for_copies<STAGES - 2>();
    sync_roles<THREADS>();
  }
}

// Carries the flows of one row or column of cells into the tile, and out at the far side.
// The warps take turns, which gives each read that many steps to arrive.
template <int Direction>
__device__ void carry_flows(const Tile<Direction>& tile, int thread, Shared& shared,
                            WordPair* mail) {
  const int lane = thread % kWarpSize, axis = lane >= TILE_Y, cell = lane - axis * TILE_Y;
  const bool exists = lane < TILE_X + TILE_Y;
  const int width = axis == 0 ? TILE_X : TILE_Y;
  const int across = (axis == 0 ? tile.left : tile.front) + tile.in_order(0, width);
  const int along = (axis == 0 ? tile.front : tile.left) + cell;
  int turn = kFirstStep + thread / kWarpSize;
  Letterbox<Direction> entry(mail, axis, across, along, exists && is_interior(across - Direction),
                             tile.plane(turn + 1));
  Letterbox<Direction> exit(mail, axis, across + Direction * width, along, exists,
                            tile.plane(turn));
  Flows& flows = shared.flows[kFirstStep & 1];
  State* first = axis == 0 ? flows.x[cell] : flows.y[0] + cell % TILE_X;
  const int to_last = axis == 0 ? TILE_X : TILE_Y * TILE_X;
  for (int step = kFirstStep; step <= tile.steps; ++step) {
    State* const next = shifted(first, to_next<Flows, 2>(step));
    if (COURIERS == 1 || step == turn) {
      exit.send(first[to_last]);
      entry.receive(*next);
      entry.advance(COURIERS);
      entry.look();
      exit.advance(COURIERS);
      turn += COURIERS;
    }
    first = next;
    sync_roles<THREADS>();
  }
}

template <int Direction, bool KeepCorrection = false>
__global__ void __launch_bounds__(THREADS, RESIDENT)
    sweep(double* u, double* work, WordPair* mail, u32* tickets) {
  Shared& shared = *dynamic_shared<Shared>();
  __shared__ int ticket;
  if (threadIdx.x == 0) ticket = atomicInc(tickets, kTilesX * kTilesY - 1);
  // Nothing flows from the boundary.
  for (int i = threadIdx.x; i < sizeof(shared.flows) / sizeof(double); i += THREADS)
    reinterpret_cast<double*>(shared.flows)[i] = 0;
  __syncthreads();

  const Tile<Direction> tile(ticket);
  const int thread = threadIdx.x;
  if (thread < kCells)
    relax<Direction, KeepCorrection>(tile, thread, shared);
  else if (thread < kCells + kMovers)
    move_planes<Direction, KeepCorrection>(tile, thread - kCells, shared, u, work);
  else
    carry_flows(tile, thread - kCells - kMovers, shared, mail);
}
