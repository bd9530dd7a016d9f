// Solves one pentadiagonal system with a pair of threads, which eliminate from its two ends and
// meet in the middle. The chain of divisions is what takes the time. Working from both ends halves
// it, and eliminating two points at a time, as a 2 x 2 block, halves it again.
#pragma once

#include "cfd/gas.cuh"
#include "include/opaque.cuh"

// The matrix is I + dt (convection + diffusion + dissipation), so the outermost bands are constant.
constexpr double kOuter = DT * kDissipation;

// A column's entries in the next row (x) and the previous row (y), for a wave at rest.
template <int Axis>
__device__ inline double2 diffusion_bands(double volume) {
  // The largest eigenvalue of the diffusion stands for all five, and is always that of heat.
  constexpr double kScale = -DT * kSecondDifference;
  const double entry =
      kScale * kDiffusion<Axis> - 4 * kOuter + kScale * kConduction * kViscosity * volume;
  return {entry, entry};
}

// The same for a wave that is faster by `speed`. Rows count from the nearer end of the line.
__device__ inline double2 add_convection(double2 bands, double speed, bool first_half) {
  const double scale = first_half ? DT * kFirstDifference : -DT * kFirstDifference;
  return {bands.x - scale * speed, bands.y + scale * speed};
}

// One thread's half of a system. A point's bands lie LINES apart, and its values `Step` apart.
// `Sides` adjacent values of each point are right-hand sides, and are replaced by solutions.
template <int Sides, int Step>
class HalfSystem {
 public:
  // `lanes` are those that solve a system; lane ^ LINES has this one's other end. Lanes may share
  // their bands, which the lane `owner` then replaces by the factors.
  static __device__ void solve(double2* bands, double* values, u32 lanes, int owner) {
    HalfSystem half(bands, values, threadIdx.x & LINES, lanes, owner);
    half.eliminate();
    half.meet();
    half.substitute();
  }

 private:
  static constexpr int kFewest = (kInner - 2) / 2;  // two middle points belong to neither half

  // A point as it is stored. Before elimination, its column of the matrix. Afterwards its row: the
  // solution is `value`, less `bands` times the solutions of the next pair.
  struct Point {
    double2 bands;
    double value[Sides];

    __device__ double below() const { return bands.x; }
    __device__ double above() const { return bands.y; }
    // A column's differences sum to zero.
    __device__ double diagonal() const { return (1 - 2 * kOuter) - below() - above(); }
  };

  const u32 lanes_;
  const int owner_, count_, band_step_, value_step_;
  double2* bands_;  // these two move along the line
  double* values_;

  Point rows_[2] = {};       // the last pair that was eliminated
  double below_ = 0;         // of the last column that was eliminated
  double solved_[2][Sides];  // the last pair that was solved for

  __device__ HalfSystem(double2* bands, double* values, bool reversed, u32 lanes, int owner)
      : lanes_(lanes),
        owner_(owner),
        count_(kFewest + (kInner % 2 && !reversed)),
        band_step_(opaque(reversed ? -LINES : LINES)),
        value_step_(opaque(reversed ? -Step : Step)),
        bands_(bands + reversed * (kInner - 1) * LINES),
        values_(values + reversed * (kInner - 1) * Step) {}

  __device__ bool owns() const { return LINES > 4 || owner_ == threadIdx.x % kWarpSize; }

  __device__ double2 owners(double2 mine) const {
    if (!OWNER_FACTORISES) return mine;
    return {__shfl_sync(lanes_, mine.x, owner_), __shfl_sync(lanes_, mine.y, owner_)};
  }

  __device__ void move(int points) {
    bands_ += points * band_step_;
    values_ += points * value_step_;
  }

  __device__ double& value(int point, int side) { return values_[point * value_step_ + side]; }

  __device__ Point load(int point) {
    Point loaded = {bands_[point * band_step_]};
    for (int side = 0; side < Sides; ++side) loaded.value[side] = value(point, side);
    return loaded;
  }

  __device__ void store(int point, const Point& row) {
    if (owns()) bands_[point * band_step_] = row.bands;
    for (int side = 0; side < Sides; ++side) value(point, side) = row.value[side];
  }

  // An entry of a pair's first or second row, less what the last pair's rows have in its column.
  __device__ double less_in_first(double entry, double of_first, double of_second) const {
    return entry - kOuter * of_first - below_ * of_second;
  }
  __device__ double less_in_second(double entry, double of_second) const {
    return entry - kOuter * of_second;
  }

  // The first row of a pair's block, given its entry in the second column.
  __device__ double2 first_row(const Point& point, double above) const {
    return {less_in_first(point.diagonal(), rows_[0].bands.x, rows_[1].bands.x),
            less_in_first(above, rows_[0].bands.y, rows_[1].bands.y)};
  }

  __device__ double first_value(const Point& point, int side) const {
    return less_in_first(point.value[side], rows_[0].value[side], rows_[1].value[side]);
  }

  // Multiplies the rows of points[0] and points[1] by the inverse of their block.
  __device__ void eliminate_pair(const Point* points) {
    double2 inverse[2] = {};
    if (!OWNER_FACTORISES || owns()) {
      const double2 top = first_row(points[0], points[1].above());
      const double2 bottom = {less_in_second(points[0].below(), rows_[1].bands.x),
                              less_in_second(points[1].diagonal(), rows_[1].bands.y)};
      const double scale = reciprocal(top.x * bottom.y - top.y * bottom.x);
      inverse[0] = {scale * bottom.y, -scale * top.y};
      inverse[1] = {-scale * bottom.x, scale * top.x};
      for (int i = 0; i < 2; ++i)
        rows_[i].bands = {inverse[i].x * kOuter + inverse[i].y * points[2].above(),
                          inverse[i].y * kOuter};
    }
    for (int i = 0; i < 2; ++i) inverse[i] = owners(inverse[i]);
    for (int side = 0; side < Sides; ++side) {
      const double top = first_value(points[0], side);
      const double bottom = less_in_second(points[1].value[side], rows_[1].value[side]);
      for (int i = 0; i < 2; ++i) rows_[i].value[side] = inverse[i].x * top + inverse[i].y * bottom;
    }
    for (int i = 0; i < 2; ++i) store(i, rows_[i]);
    below_ = points[1].below();
  }

  // Of an odd number of points, the first is eliminated alone, as the second of a pair.
  __device__ void eliminate_end(const Point& end, const Point& next) {
    const double inverse = reciprocal(end.diagonal() - kOuter);
    rows_[1].bands = {next.above() * inverse, kOuter * inverse};
    for (int side = 0; side < Sides; ++side) rows_[1].value[side] = end.value[side] * inverse;
    store(-1, rows_[1]);
    below_ = end.below();
  }

  // Each pair is loaded while the last is eliminated, which hides the loads' latency.
  __device__ void eliminate() {
    const Point end = load(0);
    move(count_ % 2);
    Point points[4] = {load(0), load(1)};
    __syncwarp(lanes_);  // every lane has read a point's bands before their owner replaces them

    // Next to the boundary the dissipation's diagonal is 5, not 6, which is kOuter less.
    if (count_ % 2)
      eliminate_end(end, points[0]);
    else
      rows_[0].bands.x = 1;
#pragma unroll 4
    for (int pair = 0; pair < (kInner - 1) / 4; ++pair) {
      if (kInner % 4 != 1 || pair < count_ / 2) {  // there, one half has a pair fewer
        for (int i = 2; i < 4; ++i) points[i] = load(i);
        eliminate_pair(points);
        for (int i = 0; i < 2; ++i) points[i] = points[2 + i];
        move(2);
      }
      __syncwarp(lanes_);
    }
  }

  // Both eliminations change the middle pair's block. Each thread forms the row nearer to it.
  __device__ void meet() {
    const auto partners = [&](double mine) { return __shfl_xor_sync(lanes_, mine, LINES); };
    for (Point& row : rows_) row.bands = owners(row.bands);
    const Point middle = load(0);
    const auto [diagonal, cross] =
        first_row(middle, partners(less_in_second(middle.below(), rows_[1].bands.x)));
    const double own = less_in_second(diagonal, partners(rows_[1].bands.y));
    const double other_own = partners(own);
    const double scale = reciprocal(own * other_own - cross * partners(cross));
    for (int side = 0; side < Sides; ++side) {
      const double rest = less_in_second(first_value(middle, side), partners(rows_[1].value[side]));
      solved_[0][side] = value(0, side) = (rest * other_own - cross * partners(rest)) * scale;
      solved_[1][side] = partners(solved_[0][side]);
    }
  }

  template <int Count>
  __device__ void substitute_batch() {
    Point rows[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) rows[i] = load(-1 - i);
#pragma unroll
    for (int pair = 0; pair < Count; pair += 2) {
      for (int side = 0; side < Sides; ++side) {
        const double near = solved_[0][side], far = solved_[1][side];
        for (int i = pair; i < pair + 2 && i < Count; ++i)
          solved_[1 - i % 2][side] = value(-1 - i, side) =
              rows[i].value[side] - rows[i].bands.y * far - rows[i].bands.x * near;
      }
    }
    move(-Count);
  }

  __device__ void substitute() {
    constexpr int kBatch = Sides == 1 ? 8 : 4, kEven = kFewest / 2 * 2;
#pragma unroll 1
    for (int batch = 0; batch < kEven / kBatch; ++batch) substitute_batch<kBatch>();
    if constexpr (kEven % kBatch != 0) substitute_batch<kEven % kBatch>();
    if (count_ == kEven + 2) substitute_batch<2>();
    if (count_ == kEven + 1) substitute_batch<1>();
  }
};
