// The vector operations of CG and of the inverse iteration around it. A thread to an element.
// These launches are all latency, so each starts its loads before it adds up the shares.
// Vectors have LENGTH elements, of which those past NA stay zero.
//
// Constants (-D):
//   NA              the matrix's order
//   LENGTH          of a vector, with its padding
//   VECTOR_THREADS  in a block
//   GROUPS, PARTS   the product's blocks, as in layout.cuh

#include "cg/scalars.cuh"

__device__ inline int element() { return blockIdx.x * VECTOR_THREADS + threadIdx.x; }

// The next launch may start at once: until it waits in its turn, it reads only the matrix.
__device__ inline void take_turn() {
  admit_next_launch();
  await_previous_launch();
}

// A product arrives as one term from each part of the matrix's width.
__device__ inline double sum_parts(const double* parts, int i) {
  double sum = 0;
  if (i < NA)
    for (int part = 0; part < PARTS; ++part) sum += parts[i64(part) * LENGTH + i];
  return sum;
}

__global__ void reset_vectors(double* x, double* p) {
  x[element()] = element() < NA;
  p[element()] = 0;
}

__device__ inline void begin_at(double x, double* z, double* r, double* p, double* rr_shares) {
  const int i = element();
  z[i] = p[i] = 0;
  r[i] = x;
  write_share(x * x, rr_shares);
}

// Starts to solve A z = x.
__global__ void begin_solve(const double* x, double* z, double* r, double* p, double* rr_shares) {
  take_turn();
  begin_at(x[element()], z, r, p, rr_shares);
}

// p = r + beta p.
__global__ void update_direction(int step, const double* rr_shares, double* rho, const double* r,
                                 double* p) {
  take_turn();
  const int i = element();
  const double r_i = r[i], p_i = p[i];
  p[i] = fma(find_beta(step, rr_shares, rho), p_i, r_i);
}

// z += alpha p and r -= alpha q, given q = A p.
__global__ void update_solution(int step, const double* pq_shares, const double* rho,
                                const double* p, const double* q_parts, double* z, double* r,
                                double* rr_shares) {
  take_turn();
  const int i = element();
  const double p_i = p[i], q_i = sum_parts(q_parts, i), z_i = z[i], old_r = r[i], rr = rho[step];
  const double alpha = quotient(rr, sum_shares<kProductBlocks>(pq_shares));
  const double r_i = fma(-alpha, q_i, old_r);
  z[i] = fma(alpha, p_i, z_i);
  r[i] = r_i;
  write_share(r_i * r_i, rr_shares);
}

struct Norms {
  double residual[kVectorBlocks], xz[kVectorBlocks], zz[kVectorBlocks];
};

__global__ void compute_norms(const double* x, const double* z, const double* az_parts,
                              Norms* shares) {
  take_turn();
  const int i = element();
  const double x_i = x[i], z_i = z[i], residual = x_i - sum_parts(az_parts, i);
  write_share(residual * residual, shares->residual);
  write_share(x_i * z_i, shares->xz);
  write_share(z_i * z_i, shares->zz);
}

// Reports zeta and |x - A z|, and begins again from x = z / |z|.
__global__ void normalise(double shift, const Norms* shares, double* report, double* x, double* z,
                          double* r, double* p, double* rr_shares) {
  take_turn();
  const int i = element();
  x[i] = z[i] / sqrt(sum_shares<kVectorBlocks>(shares->zz));
  begin_at(x[i], z, r, p, rr_shares);
  if (i >= kWarpSize) return;
  const double xz = sum_shares<kVectorBlocks>(shares->xz);
  const double residual = sum_shares<kVectorBlocks>(shares->residual);
  if (i > 0) return;
  report[0] = shift + 1 / xz;
  report[1] = sqrt(residual);
}
