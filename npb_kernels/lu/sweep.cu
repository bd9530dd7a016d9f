// The lower (Direction 1) or upper (-1) triangular sweep of SSOR, in one launch.
//
// Points on a plane x + y + z = constant are independent. A block takes a TILE_X by TILE_Y column
// through the planes, a step behind the tiles that it depends on. Latency rules, so half of its
// threads only compute, and the other half move the data.
//
// The lower sweep leaves D times its solution in `work`. That gives both sweeps one form:
// solve D x = work + inflow. The upper sweep adds its x to u (NPB's update loop).

#include "lu/mail.cuh"
#include "lu/relax.cuh"

constexpr int kCells = TILE_X * TILE_Y;
constexpr int kTilesX = ceil_div(kInner, TILE_X), kTilesY = ceil_div(kInner, TILE_Y);
using Plane = Box<TILE_Y, TILE_X, kCells>;
static_assert(kCells % kWarpSize == 0 && TILE_X >= kComponents && TILE_Y >= kComponents);
static_assert(STAGES < N, "a plane that wraps around must be stored before it is fetched again");

struct Shared {
  struct {
    double u[Plane::kDoubles], work[Plane::kDoubles];
  } stages[STAGES];
  // Into each cell, counted in the sweep's direction; the last ones leave the tile.
  struct {
    State x[TILE_Y][TILE_X + 1], y[TILE_Y + 1][TILE_X];
  } flows[2];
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

// One column of points.
template <int Direction, bool KeepCorrection>
struct Solver {
  const Tile<Direction>& tile;
  const int cell;
  State from_last_plane = {};

  __device__ void advance(int step, Shared& shared) {
    if (step < 0 || step >= tile.steps) return;
    const int a = cell % TILE_X, b = cell / TILE_X;
    const int rank_x = tile.in_order(a, TILE_X), rank_y = tile.in_order(b, TILE_Y);
    const auto& in = shared.flows[step & 1];
    auto& out = shared.flows[~step & 1];
    const int z = tile.plane(step) - (tile.left + a) - (tile.front + b);
    if (a >= tile.width() || b >= tile.depth() || !is_interior(z)) return;

    double* const u = shared.stages[u32(step) % STAGES].u + cell * kComponents;
    double* const work = shared.stages[u32(step) % STAGES].work + cell * kComponents;
    const Gas gas(State::load(u));
    const State total = (State::load(work) + from_last_plane) + (in.x[b][rank_x] + in.y[rank_y][a]);
    const Perturbation d = solve_diagonal(gas, total);
    out.x[b][rank_x + 1] = outflow<0, Direction>(gas, d);
    out.y[rank_y + 1][a] = outflow<1, Direction>(gas, d);
    from_last_plane = outflow<2, Direction>(gas, d);
    if (Direction > 0) total.store(work);
    if (Direction < 0) (gas.u + 1 / (OMEGA * (2 - OMEGA)) * d.u).store(u);
    if (KeepCorrection) d.u.store(work);
  }
};

// Carries one component of one edge cell's flow into the tile, and out at the far side.
template <int Axis, int Direction>
struct Courier {
  static constexpr int kLength = Axis == 0 ? TILE_Y : TILE_X, kWidth = Axis == 0 ? TILE_X : TILE_Y;
  const int cell, component;
  Edge<Axis, Direction> entry, exit;

  __device__ Courier(const Tile<Direction>& tile, WordPair* mail, int thread)
      : Courier(mail, thread / kComponents, thread % kComponents,
                (Axis == 0 ? tile.left : tile.front) + tile.in_order(0, kWidth),
                Axis == 0 ? tile.front : tile.left) {}

  __device__ Courier(WordPair* mail, int cell, int component, int across, int along)
      : cell(cell),
        component(component),
        entry(mail, across, along + cell, component,
              cell < kLength && is_interior(across - Direction)),
        exit(mail, across + Direction * kWidth, along + cell, component, cell < kLength) {}

  __device__ double& flow(Shared& shared, int step, int rank) const {
    auto& flows = shared.flows[step & 1];
    return (Axis == 0 ? flows.x[cell][rank] : flows.y[rank][cell])[component];
  }

  __device__ void send(Shared& shared, int step, int plane) const {
    if (cell < kLength) exit.send(plane, flow(shared, step, kWidth));
  }

  __device__ void receive(Shared& shared, int step, int plane) {
    if (cell < kLength) flow(shared, step, 0) = entry.receive(plane);
  }
};

// Stores the last step's results, and fetches the planes and the mail of the coming steps.
template <int Direction, bool KeepCorrection>
struct Mover {
  const Tile<Direction>& tile;
  const Plane cells;
  Courier<0, Direction> along_x;
  Courier<1, Direction> along_y;

  __device__ Index origin(int step) const {
    return offset_in_plane(tile.left, tile.front, u32(tile.plane(step)) % N);
  }

  __device__ void advance(int step, Shared& shared, double* u, double* work) {
    along_x.send(shared, step, tile.plane(step));
    along_y.send(shared, step, tile.plane(step));
    along_x.receive(shared, step + 1, tile.plane(step + 1));
    along_y.receive(shared, step + 1, tile.plane(step + 1));
    along_x.entry.look(tile.plane(step + 2));
    along_y.entry.look(tile.plane(step + 2));

    const int ahead = step + STAGES - 1;
    auto& stage = shared.stages[u32(ahead) % STAGES];
    if (step > 0 && Direction < 0) cells.store(u + origin(step - 1), stage.u);
    if (step > 0 && (Direction > 0 || KeepCorrection))
      cells.store(work + origin(step - 1), stage.work);
    if (ahead < tile.steps) {
      cells.fetch(stage.u, u + origin(ahead));
      cells.fetch(stage.work, work + origin(ahead));
    }
    commit_copies();
    wait_for_copies<STAGES - 2>();
  }
};

template <int Direction, bool KeepCorrection = false>
__global__ void __launch_bounds__(2 * kCells, RESIDENT)
    sweep(double* u, double* work, WordPair* mail, u32* tickets) {
  Shared& shared = *dynamic_shared<Shared>();
  __shared__ int ticket;
  if (threadIdx.x == 0) ticket = atomicInc(tickets, kTilesX * kTilesY - 1);
  // Cells outside the grid never write their flows.
  for (int i = threadIdx.x; i < sizeof(shared.flows) / sizeof(double); i += 2 * kCells)
    reinterpret_cast<double*>(shared.flows)[i] = 0;
  __syncthreads();

  const Tile<Direction> tile(ticket);
  const int thread = threadIdx.x % kCells;
  Solver<Direction, KeepCorrection> solver = {tile, thread};
  Mover<Direction, KeepCorrection> mover = {tile,
                                            {thread, kRowStride, 0, tile.depth(), tile.width()},
                                            {tile, mail, thread},
                                            {tile, mail, thread}};
  for (int step = 1 - STAGES; step <= tile.steps; ++step) {
    if (threadIdx.x < kCells)
      solver.advance(step, shared);
    else
      mover.advance(step, shared, u, work);
    __syncthreads();
  }
}
