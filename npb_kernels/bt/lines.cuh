// Moves a warp's lines between the fields and shared memory, one segment at a time.
//
// A warp has a group of 16 consecutive lines. Its first 16 lanes go along them from the low end and
// the others from the high end, and each counts its points from there. Lines are padded at the high
// end, so that both halves are whole segments.
//
// Constants (-D):
//   SEGMENT  points in a segment
//   and those of cfd/grid.cuh
#pragma once

#include "cfd/gas.cuh"

constexpr int kLines = kWarpSize / 2;
constexpr int kLinesAcross = round_up(kInner, 2);  // a plane. Even, to keep copies aligned
constexpr int kGroups = ceil_div(kLinesAcross * kInner, kLines);
constexpr int kSegments = ceil_div(kInner, 2 * SEGMENT);  // in half a line
constexpr int kHalfPoints = kSegments * SEGMENT, kPadding = 2 * kHalfPoints - kInner;
static_assert(kPadding < kHalfPoints && SEGMENT % 2 == 0);

// An odd number of 16-byte pieces, which spreads the x sweep's lines over the banks.
constexpr int kSegmentDoubles = SEGMENT * kComponents | 2;
constexpr int kEndDoubles = kLines * kSegmentDoubles;

// One segment from each end of each line.
struct Stage {
  double u[2 * kEndDoubles];
  double work[2 * kEndDoubles];
};
constexpr int kStages = 2;  // one is worked on while the other arrives

template <int Axis>
class Lines {
 public:
  __device__ Lines(double* u, double* work, int group, Stage* stages)
      : u_(u), work_(work), stages_(stages), first_line_(group * kLines) {}

  static __device__ bool reversed() { return threadIdx.x >= kLines; }

  // Makes the other stage current, once it has arrived.
  __device__ void swap_stages() {
    wait_for_copies();
    __syncwarp();
    current_ ^= 1;
  }

  // Starts to copy a segment, if there is such a one, into the other stage.
  __device__ void fetch(int segment, bool with_right_sides = true) const {
    if (segment < 0 || segment >= kSegments) return;
    Stage& stage = stages_[current_ ^ 1];
    for_each_piece(segment, [&](int staged, Index stored, bool, bool) {
      copy_async(stage.u + staged, u_ + stored);
      if (with_right_sides) copy_async(stage.work + staged, work_ + stored);
    });
    commit_copies();
  }

  __device__ void swap_stages_and_fetch(int segment, bool with_right_sides = true) {
    swap_stages();
    fetch(segment, with_right_sides);
  }

  // Of this lane's point `i` in the current segment. Padding holds anything, and is never stored.
  __device__ State state(int i) const { return State::load(stages_[current_].u + place(i)); }
  __device__ State right_side(int i) const {
    return State::load(stages_[current_].work + place(i));
  }
  __device__ void set_result(int i, const State& result) const {
    result.store(stages_[current_].work + place(i));
  }

  // The last sweep's results are the new u.
  __device__ void store_results(int segment) const {
    __syncwarp();
    for_each_piece(segment, [&](int staged, Index stored, bool interior, bool half) {
      const double2 piece = *reinterpret_cast<const double2*>(stages_[current_].work + staged);
      double* const to = (Axis == 2 ? u_ : work_) + stored;
      if (interior && !half) *reinterpret_cast<double2*>(to) = piece;
      if (interior && half) *to = piece.x;
    });
  }

 private:
  // A run lies along x: it is one line's segment in the x sweep, and one point of every line in the
  // others.
  static constexpr int kRuns = Axis == 0 ? kLines : SEGMENT;
  static constexpr int kRunDoubles = (Axis == 0 ? SEGMENT : kLines) * kComponents;
  static constexpr int kRunPitch = Axis == 0 ? kSegmentDoubles : kRunDoubles;

  double *const u_, *const work_;
  Stage* const stages_;
  const u32 first_line_;
  int current_ = 0;

  static __device__ int place(int i) {
    const int line = threadIdx.x % kLines, along = reversed() ? SEGMENT - 1 - i : i;
    const int run = Axis == 0 ? line : along, point = Axis == 0 ? along : line;
    return reversed() * kEndDoubles + run * kRunPitch + point * kComponents;
  }

  // Visits this lane's 16-byte pieces of a segment, with their offsets in a stage and in a field,
  // whether they start in the interior, and whether they leave it half-way. Every offset lies in
  // the field, so that a fetch needs no branches. A team of lanes works on each run.
  template <class Visit>
  __device__ void for_each_piece(int segment, Visit visit) const {
    constexpr int kTeam = Axis == 0 ? kRunDoubles / 2 : kWarpSize / kRuns;
    constexpr int kTeams = kWarpSize / kTeam;
    if (threadIdx.x >= kTeams * kTeam) return;
#pragma unroll
    for (int first_run = 0; first_run < kRuns; first_run += kTeams)
#pragma unroll
      for (int first = 0; first < kRunDoubles; first += 2 * kTeam) {
        const u32 run = first_run + threadIdx.x / kTeam, at = first + threadIdx.x % kTeam * 2;
        if (run < kRuns && at < kRunDoubles) visit_ends(segment, run, at, visit);
      }
  }

  // The piece that starts `at` doubles into a run, at each end of the lines.
  template <class Visit>
  __device__ void visit_ends(int segment, u32 run, u32 at, Visit visit) const {
    // Lines are numbered across a plane, then by plane. Along x, positions are counted in doubles.
    constexpr int kAcross = Axis == 0 ? 1 : kComponents, kAlong = Axis == 0 ? kComponents : 1;
    const u32 position = first_line_ * kAcross + (Axis == 0 ? run : at);
    const int across = position % (kLinesAcross * kAcross);
    const int plane = position / (kLinesAcross * kAcross);
    const bool is_line = (kGroups * kLines == kLinesAcross * kInner || plane < kInner) &&
                         (kLinesAcross == kInner || across < kInner * kAcross);
    const int far = 1 + min(plane, kInner - 1);
    const Index start = Axis == 0   ? offset_of(1, 1 + across, far) + at
                        : Axis == 1 ? offset_of(1, 1, far) + across
                                    : offset_of(1, far, 1) + across;
#pragma unroll
    for (int end = 0; end < 2; ++end) {
      const int lowest = (end ? 2 * kSegments - 1 - segment : segment) * SEGMENT;
      const int along = lowest * kAlong + (Axis == 0 ? at : run);
      const bool is_padding = end && kPadding && along >= kInner * kAlong;
      const int steps = Axis == 0 ? lowest : is_padding ? kInner - 1 : along;
      const bool ends_row = kInner % 2 && (Axis == 0 ? along : across) + 1 == kInner * kComponents;
      visit(end * kEndDoubles + run * kRunPitch + at, start + steps * kStride<Axis>,
            is_line && !is_padding, ends_row);
    }
  }
};
