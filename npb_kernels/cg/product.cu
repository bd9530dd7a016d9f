// The sparse product q = A p, with p.q. Gathering p is what costs in a plain product, so each
// cell's slice of p goes to shared memory first. That leaves the matrix to stream at memory speed.
//
// Constants (-D):
//   LENGTH          of a vector, with its padding
//   VECTOR_THREADS  in a block of vectors.cu
//   and those of stream.cuh

#include "cg/cell.cuh"
#include "cg/scalars.cuh"

static_assert(WIDTH % 2 == 0, "p is copied in aligned pairs");

// Part of a vector, spread over the block's registers, so that all its loads are in flight at once.
template <int Count>
struct Slice {
  double own[ceil_div(Count, THREADS)] = {};

  __device__ explicit Slice(const double* first) {
    for_own<Count>([&](int i, int k) { own[k] = first[i]; });
  }
};

// Leaves the sum over this block's cells in shared.q. fill(tile) puts p's slice in shared.p.
template <class Fill>
__device__ inline void multiply_cells(const Cell* cells, const u32* starts, const Bundle* bundles,
                                      Workspace& shared, Fill fill) {
  const int thread = threadIdx.x;
  cells += blockIdx.x * TILES;
  starts += i64(blockIdx.x) * TILES * THREADS;
  Cell cell = cells[0];
  const Stream stream(bundles, cells[TILES - 1]);
  for_own<ROWS>([&](int row, int) { shared.q[row] = 0; });

  // A cell's first packets are on their way before its slice of p is, to keep the memory busy.
  Packet packet;
  if (thread < cell.packets) packet = stream.load(cell, thread);
  stream.prefetch(cell);
#pragma unroll 1
  for (int tile = 0; tile < TILES; ++tile) {
    const Cell following = tile + 1 < TILES ? cells[tile + 1] : Cell{};
    Walk walk = {starts[tile * THREADS + thread], 0};
    fill(tile);
    __syncthreads();
    for (int i = thread; i < cell.packets; i += THREADS) {
      walk.take(packet, shared);
      if (i + THREADS < cell.packets) packet = stream.load(cell, i + THREADS);
    }
    if (thread < following.packets) packet = stream.load(following, thread);
    close_rows(walk, cell, shared);
    cell = following;
  }
  __syncthreads();
}

// Writes this block's part of q, and its share of p.q.
__device__ inline void write_product(const Workspace& shared, const Slice<ROWS>& p, double* q_parts,
                                     double* pq_shares) {
  double* q = q_parts + i64(part()) * LENGTH + first_row();
  double pq = 0;
  for_own<ROWS>([&](int row, int k) {
    q[row] = shared.q[row];
    pq += p.own[k] * shared.q[row];
  });
  write_share(pq, pq_shares);
}

__global__ void __launch_bounds__(THREADS, 1)
    multiply(const Cell* cells, const u32* starts, const Bundle* bundles, const double* p,
             double* q_parts, double* pq_shares) {
  Workspace& shared = *dynamic_shared<Workspace>();
  multiply_cells(cells, starts, bundles, shared, [&](int tile) {
    await_previous_launch();
    const double* slice = p + first_column(tile);
    for_own<WIDTH / 2>([&](int pair, int) { copy_async(shared.p + 2 * pair, slice + 2 * pair); });
    commit_copies();
    wait_for_copies();
  });
  admit_next_launch();
  write_product(shared, Slice<ROWS>(p + first_row()), q_parts, pq_shares);
}

// The same for p = r + beta old_p, where a block has one small cell. It is then quicker for every
// block to work out the slices that it needs than to spend a launch on p.
__global__ void __launch_bounds__(THREADS, 1)
    update_direction_and_multiply(const Cell* cells, const u32* starts, const Bundle* bundles,
                                  int step, const double* rr_shares, double* rho, const double* r,
                                  const double* old_p, double* p, double* q_parts,
                                  double* pq_shares) {
  Workspace& shared = *dynamic_shared<Workspace>();
  await_previous_launch();
  admit_next_launch();
  const Slice<WIDTH> column_r(r + first_column(0)), column_p(old_p + first_column(0));
  Slice<ROWS> row_r(r + first_row()), row_p(old_p + first_row());
  multiply_cells(cells, starts, bundles, shared, [&](int) {
    const double beta = find_beta(step, rr_shares, rho);
    for_own<WIDTH>(
        [&](int i, int k) { shared.p[i] = fma(beta, column_p.own[k], column_r.own[k]); });
    for_own<ROWS>([&](int row, int k) {
      row_p.own[k] = fma(beta, row_p.own[k], row_r.own[k]);
      if (part() == 0) p[first_row() + row] = row_p.own[k];
    });
  });
  write_product(shared, row_p, q_parts, pq_shares);
}
