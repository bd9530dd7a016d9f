// The sparse product.

#include "cg/layout.cuh"
#include "cg/scalars.cuh"

struct Packet {
  double2 values[kPacketEntries / 2];
  u32 gaps[kGapWords];

  __device__ double value(int k) const { return k % 2 ? values[k / 2].y : values[k / 2].x; }
  __device__ u32 gap(int k) const {
    const int word = k * GAP_BITS / 32, shift = k * GAP_BITS % 32;
    u32 bits = gaps[word] >> shift;
    if (shift + GAP_BITS > 32) bits |= gaps[word + 1] << (32 - shift);
    return bits & kMaxGap;
  }
};

#if HINT >= 2
__device__ inline u64 policy(bool keep) {
  u64 a, b;
#if HINT == 2
  asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(a));
#else
  asm("createpolicy.fractional.L2::evict_last.b64 %0;" : "=l"(a));
#endif
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(b));
  return keep ? a : b;
}
#endif

__device__ inline Packet load_packet(const Bundle* bundles, Cell cell, int packet) {
  const u32 index = cell.first_bundle + packet / kWarpSize;
  const Bundle& bundle = bundles[index];
  const int lane = threadIdx.x % kWarpSize;
  const bool keep = index * 0x9e3779b9u >> 24 < KEPT;
  Packet loaded;
#if HINT >= 2
  const u64 pol = policy(keep);
  for (int i = 0; i < kGapWords; ++i)
    asm volatile("ld.global.nc.L1::no_allocate.L2::cache_hint.u32 %0, [%1], %2;" : "=r"(loaded.gaps[i]) : "l"(&bundle.gaps[i][lane]), "l"(pol));
  for (int i = 0; i < kPacketEntries / 2; ++i)
    asm volatile("ld.global.nc.L1::no_allocate.L2::cache_hint.v2.f64 {%0, %1}, [%2], %3;" : "=d"(loaded.values[i].x), "=d"(loaded.values[i].y) : "l"(&bundle.values[i][lane]), "l"(pol));
#else
  if (keep) {
    for (int i = 0; i < kGapWords; ++i) loaded.gaps[i] = load_from_l2(&bundle.gaps[i][lane]);
    for (int i = 0; i < kPacketEntries / 2; ++i) loaded.values[i] = load_from_l2(&bundle.values[i][lane]);
  } else {
    for (int i = 0; i < kGapWords; ++i) loaded.gaps[i] = load_streaming(&bundle.gaps[i][lane]);
    for (int i = 0; i < kPacketEntries / 2; ++i) loaded.values[i] = load_streaming(&bundle.values[i][lane]);
  }
#endif
  return loaded;
}

struct Workspace {
  double2 tile[WIDTH / 2];  // the cell's slice of the operand
  double sums[ROWS];
  double open_sums[THREADS];  // of the row that each thread's run ends in
  int open_rows[THREADS];
};

// A thread's way through its run of packets.
struct Walk {
  u32 position;
  double sum;

  // One thread alone steps out of any row, so the sums need no atomics.
  __device__ void take(const Packet& packet, Workspace& shared) {
    u32 rows[kPacketEntries + 1] = {position / WIDTH};
    double operands[kPacketEntries];
#pragma unroll
    for (int k = 0; k < kPacketEntries; ++k) {
      position += packet.gap(k);
      rows[k + 1] = position / WIDTH;
      operands[k] = reinterpret_cast<const double*>(shared.tile)[position % WIDTH];
    }
#pragma unroll
    for (int k = 0; k < kPacketEntries; ++k) {
      if (rows[k + 1] != rows[k]) {
        shared.sums[rows[k]] += sum;
        sum = 0;
      }
      sum = fma(packet.value(k), operands[k], sum);
    }
  }
};

// Of the threads that ended in one row, the first adds up what they hold.
__device__ inline void close_rows(int busy_threads, Workspace& shared) {
  int thread = threadIdx.x;
  if (thread >= busy_threads || NOCLOSE) return;
  const int row = shared.open_rows[thread];
  if (thread > 0 && shared.open_rows[thread - 1] == row) return;
  double sum = shared.sums[row];
  do sum += shared.open_sums[thread];
  while (++thread < busy_threads && shared.open_rows[thread] == row);
  shared.sums[row] = sum;
}

struct Matrix {
  const Cell* cells;
  const u32* starts;
  const Bundle* bundles;
};

template <class Prepare, class Fill>
__device__ inline void multiply_cells(Matrix matrix, Workspace& shared, Prepare prepare, Fill fill) {
  const int thread = threadIdx.x;
  const Cell* cells = matrix.cells + blockIdx.x * TILES;
  Cell cell = cells[0];
  Packet next;
  if (thread < cell.packets) next = load_packet(matrix.bundles, cell, thread);
  prepare();
  for (int row = thread; row < ROWS; row += THREADS) shared.sums[row] = 0;
#pragma unroll 1
  for (int tile = 0; tile < TILES; ++tile) {
    const Cell following = tile + 1 < TILES ? cells[tile + 1] : Cell{};
    Walk walk = {matrix.starts[(i64(blockIdx.x) * TILES + tile) * THREADS + thread], 0};
#if AHEAD
    if (thread < AHEAD && THREADS + thread * 32 < cell.packets && (tile == 0 || AHEAD_ALL))
      asm volatile("cp.async.bulk.prefetch.L2.global.L2::cache_hint [%0], %1, %2;" ::"l"(matrix.bundles + cell.first_bundle + THREADS / 32 + thread), "r"(int(sizeof(Bundle))), "l"(policy((cell.first_bundle + THREADS / 32 + thread) * 0x9e3779b9u >> 24 < KEPT)));
#endif
    fill((blockIdx.x % PARTS * TILES + tile) * (WIDTH / 2));
    __syncthreads();
#if DOUBLE
    for (int packet = thread; packet < cell.packets; packet += THREADS) {
      const Packet current = next;
      const bool more = packet + THREADS < cell.packets;
      if (more || thread < following.packets)
        next = load_packet(matrix.bundles, more ? cell : following, more ? packet + THREADS : thread);
      walk.take(current, shared);
    }
    if (thread >= cell.packets && thread < following.packets)
      next = load_packet(matrix.bundles, following, thread);
#else
    for (int packet = thread; packet < cell.packets;) {
      walk.take(next, shared);
      packet += THREADS;
      if (packet < cell.packets) next = load_packet(matrix.bundles, cell, packet);
    }
    if (thread < following.packets) next = load_packet(matrix.bundles, following, thread);
#endif
    shared.open_sums[thread] = walk.sum;
    shared.open_rows[thread] = walk.position / WIDTH;
    __syncthreads();
    close_rows(min(cell.packets, THREADS), shared);
    cell = following;
  }
  __syncthreads();
}

// Writes this block's part of q = A p, and its share of p.q.
template <class Operand>
__device__ inline void write_product(const Workspace& shared, Operand p, double* q_parts,
                                     double* pq_shares) {
  const int first_row = blockIdx.x / PARTS * ROWS;
  double pq = 0;
#pragma unroll 4
  for (int row = threadIdx.x; row < ROWS; row += THREADS) {
    pq += p(first_row + row) * shared.sums[row];
    q_parts[i64(blockIdx.x % PARTS) * LENGTH + first_row + row] = shared.sums[row];
  }
  write_share(pq, pq_shares);
}

__global__ void __launch_bounds__(THREADS, PER_SM)
    multiply(const Cell* cells, const u32* starts, const Bundle* bundles,
             const double* __restrict__ p, double* __restrict__ q_parts, double* pq_shares) {
  Workspace& shared = *dynamic_shared<Workspace>();
  multiply_cells({cells, starts, bundles}, shared, [] {}, [&](int first) {
    const double2* pairs = reinterpret_cast<const double2*>(p) + first;
#if ASYNC
    for (int i = threadIdx.x; i < WIDTH / 2; i += THREADS)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(u32(__cvta_generic_to_shared(shared.tile + i))), "l"(pairs + i) : "memory");
    asm volatile("cp.async.wait_all;" ::: "memory");
#else
#pragma unroll 4
    for (int i = threadIdx.x; i < WIDTH / 2; i += THREADS) shared.tile[i] = __ldg(pairs + i);
#endif
  });
  write_product(shared, [&](int i) { return p[i]; }, q_parts, pq_shares);
}

// The same for p = r + beta old_p, which each block works out where it needs it.
__global__ void __launch_bounds__(THREADS, PER_SM)
    turn_and_multiply(const Cell* cells, const u32* starts, const Bundle* bundles, int step,
                      const double* rr_shares, double* rho, const double* __restrict__ r,
                      const double* __restrict__ old_p, double* __restrict__ p,
                      double* __restrict__ q_parts, double* pq_shares) {
  Workspace& shared = *dynamic_shared<Workspace>();
  double beta;
#if HOIST
  constexpr int kPairs = ceil_div(WIDTH / 2, THREADS), kRows = ceil_div(ROWS, THREADS);
  double2 rs[kPairs], ps[kPairs];
  double row_r[kRows], row_p[kRows];
  const int first_row = blockIdx.x / PARTS * ROWS;
#pragma unroll
  for (int k = 0; k < kPairs; ++k) {
    const int i = blockIdx.x % PARTS * (WIDTH / 2) + min(k * THREADS + int(threadIdx.x), WIDTH / 2 - 1);
    rs[k] = __ldg(reinterpret_cast<const double2*>(r) + i);
    ps[k] = __ldg(reinterpret_cast<const double2*>(old_p) + i);
  }
#pragma unroll
  for (int k = 0; k < kRows; ++k) {
    const int i = first_row + min(k * THREADS + int(threadIdx.x), ROWS - 1);
    row_r[k] = r[i];
    row_p[k] = old_p[i];
  }
  multiply_cells({cells, starts, bundles}, shared, [&] { beta = find_beta(step, rr_shares, rho); }, [&](int) {
#pragma unroll
    for (int k = 0; k < kPairs; ++k)
      if (k * THREADS + threadIdx.x < WIDTH / 2)
        shared.tile[k * THREADS + threadIdx.x] = {fma(beta, ps[k].x, rs[k].x), fma(beta, ps[k].y, rs[k].y)};
#pragma unroll
    for (int k = 0; k < kRows; ++k) {
      row_p[k] = fma(beta, row_p[k], row_r[k]);
      const int row = k * THREADS + threadIdx.x;
      if (row < ROWS && blockIdx.x % PARTS == 0) p[first_row + row] = row_p[k];
    }
  });
  double pq = 0;
#pragma unroll
  for (int k = 0; k < kRows; ++k) {
    const int row = k * THREADS + threadIdx.x;
    if (row >= ROWS) break;
    pq += row_p[k] * shared.sums[row];
    q_parts[i64(blockIdx.x % PARTS) * LENGTH + first_row + row] = shared.sums[row];
  }
  write_share(pq, pq_shares);
  return;
#endif
  multiply_cells({cells, starts, bundles}, shared, [&] { beta = find_beta(step, rr_shares, rho); }, [&](int first) {
#pragma unroll 4
    for (int i = threadIdx.x; i < WIDTH / 2; i += THREADS) {
      const double2 r_i = __ldg(reinterpret_cast<const double2*>(r) + first + i);
      const double2 p_i = __ldg(reinterpret_cast<const double2*>(old_p) + first + i);
      shared.tile[i] = {fma(beta, p_i.x, r_i.x), fma(beta, p_i.y, r_i.y)};
    }
  });
  write_product(shared, [&](int i) {
    const double p_i = fma(beta, old_p[i], r[i]);
    if (blockIdx.x % PARTS == 0) p[i] = p_i;
    return p_i;
  }, q_parts, pq_shares);
}
