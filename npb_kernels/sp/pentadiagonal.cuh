// Solves one pentadiagonal system with a pair of threads, which eliminate from its two ends and
// meet in the middle. The chain of divisions is what takes the time, and this halves it.
#pragma once

#include "cfd/gas.cuh"

// The matrix is I + dt (convection + diffusion + dissipation), so the outermost bands are constant.
constexpr double kOuter = DT * kDissipation;

// A column's entries in the next row (x) and the previous row (y), for a wave of some speed.
__device__ inline double2 bands_of(double speed, double diffusion) {
  const double symmetric = -DT * kSecondDifference * diffusion - 4 * kOuter;
  return {symmetric - DT * kFirstDifference * speed, symmetric + DT * kFirstDifference * speed};
}

// One thread's half of a system. Points are `Step` apart, and are counted from the thread's end.
// `Sides` adjacent components of each point are right-hand sides, and are replaced by solutions.
template <int Sides, int Step>
class HalfSystem {
 public:
  // `pairs` holds the lanes that solve a system; lane ^ 1 has this one's other end.
  static __device__ void solve(double2* bands, double* values, u32 pairs) {
    HalfSystem half(bands, values, threadIdx.x % 2);
    half.eliminate();
    half.meet(pairs);
    half.substitute();
  }

 private:
  // Loading several points at a time keeps shared memory's latency out of the recurrences.
  static constexpr int kBatch = 4;
  static constexpr int kMost = (kInner - 1) / 2;

  struct Column {
    double below, above;  // the diagonal follows from these, as a column's differences sum to zero
    double value[Sides];

    __device__ double diagonal() const { return (1 - 2 * kOuter) - (below + above); }
  };

  const bool reversed_;
  const int step_, count_;  // two points in the middle belong to neither half
  double2* const bands_;
  double* const values_;

  // The last two columns of the factor L (`near` is just below the diagonal, `far` below that),
  // and the last two values solved for; [0] is the latest.
  double near_[2] = {}, far_[2] = {}, last_[2][Sides] = {};
  double above_;  // in the factor U, of the latest column

  __device__ HalfSystem(double2* bands, double* values, bool reversed)
      : reversed_(reversed),
        step_(reversed ? -Step : Step),
        count_(kInner % 2 ? kMost - reversed : kMost),
        bands_(bands + reversed * (kInner - 1) * Step),
        values_(values + reversed * (kInner - 1) * Step * kComponents) {}

  __device__ double2& bands(int point) { return bands_[point * step_]; }
  __device__ double& value(int point, int side) {
    return values_[point * step_ * kComponents + side];
  }

  __device__ Column load(int point) {
    const double2 entries = bands(point);
    Column column = {reversed_ ? entries.y : entries.x, reversed_ ? entries.x : entries.y};
    for (int side = 0; side < Sides; ++side) column.value[side] = value(point, side);
    return column;
  }

  __device__ void remember(int point, int side, double solved) {
    last_[1][side] = last_[0][side];
    last_[0][side] = value(point, side) = solved;
  }

  // Leaves the inverse pivot and U's entry above it in each point's bands.
  __device__ void eliminate() {
    double one_sided = kOuter;  // the dissipation's diagonal is 5 next to the boundary, not 6
    in_batches([&](int i) { return load(i); },
               [&](int i, const Column& column) {
                 const double above = column.above - near_[1] * kOuter;
                 const double known = column.diagonal() - one_sided - far_[1] * kOuter;
                 const double inverse = reciprocal(known - near_[0] * above);
                 bands(i) = {inverse, above};
                 for (int side = 0; side < Sides; ++side)
                   remember(i, side, column.value[side] - eliminated(side));
                 near_[1] = near_[0];
                 near_[0] = (column.below - far_[0] * above) * inverse;
                 far_[1] = far_[0];
                 far_[0] = kOuter * inverse;
                 one_sided = 0;
               });
  }

  __device__ double eliminated(int side) const {
    return far_[1] * last_[1][side] + near_[0] * last_[0][side];
  }

  // Both eliminations change the middle 2 x 2 block. Each thread forms the row nearer to it.
  __device__ void meet(u32 pairs) {
    const auto partners = [=](double mine) { return __shfl_xor_sync(pairs, mine, 1); };
    const Column column = load(count_);
    above_ = column.above - near_[1] * kOuter;
    const double own =
        column.diagonal() - far_[1] * kOuter - near_[0] * above_ - partners(far_[0] * kOuter);
    const double cross = partners(column.below - far_[0] * above_) - near_[0] * kOuter;
    const double other_own = partners(own);
    const double inverse = reciprocal(own * other_own - cross * partners(cross));
    for (int side = 0; side < Sides; ++side) {
      const double rest =
          column.value[side] - eliminated(side) - partners(far_[0] * last_[0][side]);
      const double solved = (rest * other_own - cross * partners(rest)) * inverse;
      last_[0][side] = value(count_, side) = solved;
      last_[1][side] = partners(solved);
    }
  }

  __device__ void substitute() {
    struct Row {
      double2 factors;
      double value[Sides];
    };
    in_batches(
        [&](int i) {
          Row row = {bands(count_ - 1 - i)};
          for (int side = 0; side < Sides; ++side) row.value[side] = value(count_ - 1 - i, side);
          return row;
        },
        [&](int i, const Row& row) {
          for (int side = 0; side < Sides; ++side) {
            const double rest = row.value[side] - kOuter * last_[1][side] - above_ * last_[0][side];
            remember(count_ - 1 - i, side, rest * row.factors.x);
          }
          above_ = row.factors.y;
        });
  }

  // use(i, read(i)) for each i below count_.
  template <class Read, class Use>
  __device__ void in_batches(Read read, Use use) {
    int first = 0;
    for (; first + kBatch <= (kInner - 2) / 2; first += kBatch) {
      decltype(read(0)) batch[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) batch[i] = read(first + i);
#pragma unroll
      for (int i = 0; i < kBatch; ++i) use(first + i, batch[i]);
    }
    for (; first < count_; ++first) use(first, read(first));
  }
};
