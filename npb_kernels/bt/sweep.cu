// One of BT's three sweeps (NPB's x_solve, y_solve, z_solve) and, along z, the update (add).
//
// Two threads share a line. They eliminate from its ends, building the blocks as they go, meet in
// the middle and substitute back. The factors, 240 bytes a point, would be most of the traffic. So
// those next to the middle are kept on chip, and the others are computed again on the way back, a
// segment at a time, from checkpoints.
//
// Constants (-D):
//   KEPT          segments next to the middle whose factors are kept
//   ON_CHIP       whether they are kept in shared memory; if not, all are, in `scratch`
//   SPACING       segments from one checkpoint to the next: 1 or 2
//   SHARED_BYTES  of dynamic shared memory
//   and those of elimination.cuh and lines.cuh

#include "bt/elimination.cuh"
#include "bt/lines.cuh"

constexpr int kRecomputed = kSegments - KEPT;  // segments
constexpr int kFirstKept = kRecomputed * SEGMENT;
constexpr int kFactors = KEPT * SEGMENT - 1;  // the last point needs none
static_assert(ON_CHIP || kRecomputed == 0);

// A block row for each lane, interleaved so that the lanes move 16 adjacent bytes each.
struct Slot {
  static constexpr int kPairs = BlockRow::kElements / 2;
  double2 pairs[kPairs][kWarpSize];

  __device__ void put(BlockRow row) {
#pragma unroll
    for (int i = 0; i < kPairs; ++i)
      pairs[i][threadIdx.x] = {row.element(2 * i), row.element(2 * i + 1)};
  }
  __device__ BlockRow get() const {
    BlockRow row;
#pragma unroll
    for (int i = 0; i < kPairs; ++i) {
      const double2 pair = pairs[i][threadIdx.x];
      row.element(2 * i) = pair.x;
      row.element(2 * i + 1) = pair.y;
    }
    return row;
  }
};
static_assert(kStages * sizeof(Stage) + ON_CHIP * kFactors * sizeof(Slot) == SHARED_BYTES);

// One thread's half of a line.
template <int Axis>
class HalfLine {
 public:
  __device__ HalfLine(const Lines<Axis>& lines, Slot* factors, Slot* checkpoints)
      : lines_(lines), front_(lines.reversed()), factors_(factors), checkpoints_(checkpoints) {}

  __device__ void solve() {
    eliminate_forward();
    substitute_back(front_.solve_middle(threadIdx.x ^ kLines));
  }

 private:
  Lines<Axis> lines_;
  Elimination<Axis> front_;
  Slot *const factors_, *const checkpoints_;

  // The equation of a segment's first point is saved in the last segment that is not kept, in every
  // SPACING-th before it, and in the first.
  static __device__ bool has_checkpoint(int segment) {
    return segment == 0 || (kRecomputed - 1 - segment) % SPACING == 0;
  }

  __device__ void eliminate_forward() {
    __syncwarp();  // the last group's results have left the stages
    lines_.fetch(0);
    lines_.swap_stages_and_fetch(1);
    front_.start(lines_.state(0), lines_.right_side(0));
    if (kRecomputed > 0) checkpoints_[0].put(front_.equation());
#pragma unroll 1
    for (u32 point = 1; point < kFirstKept + 1; ++point) {
      const int segment = point / SEGMENT;
      if (point % SEGMENT == 0) lines_.swap_stages_and_fetch(segment + 1);
      advance(point);
      if (point % SEGMENT == 0 && segment < kRecomputed && has_checkpoint(segment))
        checkpoints_[segment].put(front_.equation());
    }
#pragma unroll 1
    for (u32 point = kFirstKept + 1; point < kHalfPoints; ++point) {
      if (KEPT > 1 && point % SEGMENT == 0) lines_.swap_stages_and_fetch(point / SEGMENT + 1);
      advance<true>(point, factors_ + (point - 1 - kFirstKept));
    }
  }

  // `x` is that of the half's last point. The stages still hold the last two segments.
  __device__ void substitute_back(State x) {
    BlockRow checkpoint = {};  // read one segment ahead
#pragma unroll 1
    for (int segment = kSegments - 1; segment >= 0; --segment) {
      const Slot* factors = factors_ + max(segment - kRecomputed, 0) * SEGMENT;
      if (segment < kRecomputed) {
        const State coupling = front_.coupling(lines_.state(0), x);
        recompute(segment, checkpoint);
        x = front_.solve(coupling);
      } else if (KEPT > 1 && segment < kSegments - 1) {
        lines_.swap_stages_and_fetch(segment - 1, /*with_right_sides=*/kRecomputed > 0);
        x = factors[SEGMENT - 1].get().substitute(x);
      }
      if (kRecomputed > 0 && segment == kRecomputed) checkpoint = checkpoints_[segment - 1].get();
      x = substitute(segment, factors, x);
    }
  }

  // Makes a segment current, and eliminates up to its last point again. One without a checkpoint is
  // reached through the segment before, which was fetched first and stays in the other stage.
  __device__ void recompute(int segment, BlockRow& checkpoint) {
    const int earlier = segment - (segment > 1 ? SPACING : 1);  // the next with a checkpoint
    lines_.swap_stages_and_fetch(has_checkpoint(segment) ? earlier : segment);
    front_.resume(lines_.state(0), checkpoint);
    if (!has_checkpoint(segment)) {
#pragma unroll 1
      for (int i = 1; i <= SEGMENT; ++i) {
        if (i == SEGMENT) lines_.swap_stages();
        advance((segment - 1) * SEGMENT + i);
      }
    } else if (earlier >= 0) {
      checkpoint = checkpoints_[earlier].get();
    }
#pragma unroll 1
    for (int i = 1; i < SEGMENT; ++i) advance<true>(segment * SEGMENT + i, factors_ + i - 1);
  }

  // Moves on to a point of the current segment, and may keep the factor of the one before.
  template <bool Keep = false>
  __device__ void advance(u32 point, Slot* slot = nullptr) {
    const int i = point % SEGMENT;
    const BlockRow factor = front_.advance(lines_.state(i), lines_.right_side(i));
    if (Keep) slot->put(factor);
    if (kPadding > 0 && point == kPadding && lines_.reversed())  // the line really starts here
      front_.start(lines_.state(i), lines_.right_side(i));
  }

  // Stores the current segment's results. Takes its last point's x, and returns its first point's.
  __device__ State substitute(int segment, const Slot* factors, State x) const {
    State results[SEGMENT];  // written together, so that no read waits for a write
#pragma unroll
    for (int i = SEGMENT - 1; i >= 0; --i) {
      if (i < SEGMENT - 1) x = factors[i].get().substitute(x);
      const Gas gas(lines_.state(i));
      results[i] = Axis == 2 ? gas.u + Basis(gas) * x : Basis(gas) * x;
    }
#pragma unroll
    for (int i = 0; i < SEGMENT; ++i) lines_.set_result(i, results[i]);
    lines_.store_results(segment);
    return x;
  }
};

// Warps that share a scheduler are slower than the others, so further groups go by ticket. Each
// group ends with one, which leaves the counter at zero.
__device__ inline int next_group(u32* counter) {
  if (gridDim.x == kGroups) return kGroups;
  const u32 ticket = threadIdx.x == 0 ? atomicInc(counter, kGroups - 1) : 0;
  return gridDim.x + __shfl_sync(kAllLanes, ticket, 0);
}

// A block is one warp. It has its own part of `scratch`, and uses it again for each group of lines.
template <int Axis>
__global__ void __launch_bounds__(kWarpSize, 1)
    sweep(double* u, double* work, Slot* scratch, u32* counter) {
  Stage* const stages = dynamic_shared<Stage>();
  scratch += i64(blockIdx.x) * (ON_CHIP ? kRecomputed : kFactors);
  Slot* const factors = ON_CHIP ? reinterpret_cast<Slot*>(stages + kStages) : scratch;
  for (int group = blockIdx.x; group < kGroups; group = next_group(counter))
    HalfLine<Axis>(Lines<Axis>(u, work, group, stages), factors, scratch).solve();
}
