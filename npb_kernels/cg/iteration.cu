// A whole outer iteration in one launch, where the GPU's registers hold the matrix. Such a problem
// is all latency, and an exchange between running blocks is quicker than a launch.
//
// A block multiplies one cell, as in product.cu, and owns OWNED elements of the vectors.
//
// Constants (-D):
//   NA     the matrix's order
//   STEPS  of CG
//   OWNED  elements of a vector that a block updates, a thread to each
//   HELD   packets that each thread keeps in registers
//   and those of stream.cuh and exchange.cuh

#include "cg/cell.cuh"
#include "cg/exchange.cuh"
#include "cg/quotient.cuh"
#include "include/opaque.cuh"

constexpr int kLength = OWNED * kBlocks;
constexpr int kOwnColumns = ceil_div(WIDTH, THREADS), kOwnRows = ceil_div(ROWS, THREADS);
static_assert(TILES == 1 && OWNED <= THREADS);

struct Messages {
  WordPair vector[kLength], q_parts[PARTS][kLength];
  Exchange::Shares shares;
};

class HeldCell {
 public:
  __device__ HeldCell(const Cell* cells, const u32* starts, const Bundle* bundles)
      : cell_(cells[blockIdx.x]),
        start_(starts[blockIdx.x * THREADS + threadIdx.x]),
        stream_(bundles, cell_) {
#pragma unroll
    for (int k = 0; k < HELD; ++k)
      if (const int i = k * THREADS + threadIdx.x; i < cell_.packets)
        held_[k] = stream_.load(cell_, i);
  }

  // From shared.p to shared.q, which starts as zeros.
  __device__ void multiply(Workspace& shared) {
    const int thread = threadIdx.x;
    // Without `opaque`, each entry's position would be worked out once and take a register.
    Walk walk = {u32(opaque(int(start_))), 0};
    __syncthreads();
#pragma unroll
    for (int k = 0; k < HELD; ++k) {
      for (u32& word : held_[k].gaps) word = opaque(int(word));
      // An absent packet is zeros, which change nothing. Only the last is often absent.
      if (k < HELD - 1 || k * THREADS + thread < cell_.packets) walk.take(held_[k], shared);
    }
#pragma unroll 1
    for (int i = HELD * THREADS + thread; i < cell_.packets; i += THREADS)  // a cell may be fuller
      walk.take(stream_.load(cell_, i), shared);
    close_rows(walk, cell_, shared);
    __syncthreads();
  }

 private:
  Cell cell_;
  u32 start_;
  Stream stream_;
  Packet held_[HELD] = {};
};

__global__ void reset_vector(double* x) {
  const int i = blockIdx.x * OWNED + threadIdx.x;
  x[i] = i < NA;
}

// Solves A z = x, reports zeta and |x - A z|, and leaves x = z / |z|.
__global__ void __launch_bounds__(THREADS, 1)
    solve_and_normalise(const Cell* cells, const u32* starts, const Bundle* bundles, double shift,
                        double* all_x, Messages* messages, double* report) {
  const int thread = threadIdx.x, i = blockIdx.x * OWNED + thread;
  __builtin_assume(thread >= 0 && thread < THREADS);
  const bool owner = thread < OWNED;
  Workspace& shared = *dynamic_shared<Workspace>();
  HeldCell cell(cells, starts, bundles);
  Exchange exchange(messages->shares);

  const double x = owner ? all_x[i] : 0;
  double z = 0, r = x, p = 0, q, rr = 0;
  // Each block also follows p in its cell's columns and rows, which saves an exchange.
  for_own<WIDTH>([&](int column, int) { shared.p[column] = 0; });
  double row_p[kOwnRows] = {};
#pragma unroll 1
  for (int step = 0;; ++step) {
    // p = r + beta p. After the last step p = z, whose product gives the residual.
    const double added = step < STEPS ? r : z, old_rr = step < STEPS ? rr : 0;
    if (owner) exchange.send(messages->vector[i], added);
    for_own<ROWS>([&](int row, int) { shared.q[row] = 0; });
    Inbox<kOwnColumns, THREADS> columns(messages->vector + first_column(0) + thread,
                                        WIDTH - thread);
    Inbox<kOwnRows, THREADS> rows(messages->vector + first_row() + thread, ROWS - thread);
    rr = exchange.sum(r * r, columns, rows);
    const double beta = quotient(rr, old_rr);
    p = fma(beta, p, added);
    for_own<WIDTH>([&](int j, int k) { shared.p[j] = fma(beta, shared.p[j], columns[k]); });
    for (int k = 0; k < kOwnRows; ++k) row_p[k] = fma(beta, row_p[k], rows[k]);

    // q = A p, which arrives as one term from each part of the matrix's width.
    cell.multiply(shared);
    double pq = 0;
    for_own<ROWS>([&](int row, int k) {
      exchange.send(messages->q_parts[part()][first_row() + row], shared.q[row]);
      pq += row_p[k] * shared.q[row];
    });
    Inbox<PARTS, kLength> parts(messages->q_parts[0] + i, owner && i < NA ? PARTS * kLength : 0);
    pq = exchange.sum(pq, parts);
    q = parts[0];
    for (int k = 1; k < PARTS; ++k) q += parts[k];
    if (step == STEPS) break;

    const double alpha = quotient(rr, pq);
    z = fma(alpha, p, z);
    r = fma(-alpha, q, r);
  }

  const double residual = exchange.sum((x - q) * (x - q));
  const double xz = exchange.sum(x * z), zz = exchange.sum(z * z);
  if (owner) all_x[i] = z / sqrt(zz);
  if (i > 0) return;
  report[0] = shift + 1 / xz;
  report[1] = sqrt(residual);
}
