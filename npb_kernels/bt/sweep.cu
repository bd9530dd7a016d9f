// One of BT's three sweeps (NPB's x_solve, y_solve, z_solve) and, along z, the update (add).
//
// Two threads share a line. They eliminate from its ends, building the blocks as they go, meet in
// the middle and substitute back. The factors, 240 bytes a point, would be most of the traffic, so
// only every SEGMENT-th is stored, and the rest are computed again into shared memory.

#include "bt/blocks.cuh"

constexpr double kViscous = DT * kSecondDifference, kInviscid = DT * kFirstDifference;
constexpr int kMost = kInner / 2;  // points between an end and the middle one
constexpr int kSegments = ceil_div(kMost, SEGMENT);

// After elimination, a point's x is `solution` + `inverse` (what the next point's x adds to it).
struct Factor {
  Matrix inverse;
  State solution;
};

// A warp's factors for one step, interleaved so that its lanes move 16 adjacent bytes each.
struct Factors {
  static constexpr int kPairs = sizeof(Factor) / sizeof(double2);
  double2 pairs[kPairs][kWarpSize];

  static __device__ double& element(Factor& factor, int i) {
    return i < 25 ? factor.inverse[i / 5][i % 5] : factor.solution[i - 25];
  }
  __device__ void put(Factor factor) {
#pragma unroll
    for (int i = 0; i < kPairs; ++i)
      pairs[i][threadIdx.x] = {element(factor, 2 * i), element(factor, 2 * i + 1)};
  }
  __device__ Factor get() const {
    Factor factor;
#pragma unroll
    for (int i = 0; i < kPairs; ++i) {
      const double2 pair = pairs[i][threadIdx.x];
      element(factor, 2 * i) = pair.x;
      element(factor, 2 * i + 1) = pair.y;
    }
    return factor;
  }
};

// A point's equation, with the points before it eliminated: matrix x = value + the next one's part.
struct Equation {
  Matrix matrix;
  State value;

  __device__ Factor factor() {
    matrix.invert();
    return {matrix, matrix * value};
  }
};

// The last point that was eliminated.
struct Front {
  Factor factor;
  Gas gas;
};

// One thread's half of a line. Points are counted from its end.
template <int Axis>
class HalfLine {
 public:
  __device__ HalfLine(double* u, double* work, int line, bool reversed)
      : step_(reversed ? -kStride<Axis> : kStride<Axis>),
        count_(kInner % 2 ? kMost : kMost - reversed),
        inviscid_(reversed ? -kInviscid : kInviscid),
        writes_(line < kInner * kInner) {
    line = min(line, kInner * kInner - 1);
    const int along = reversed ? kInner : 1, near = 1 + line % kInner, far = 1 + line / kInner;
    const Index end = Axis == 0   ? offset_of(along, near, far)
                      : Axis == 1 ? offset_of(near, along, far)
                                  : offset_of(near, far, along);
    u_ = u + end;
    work_ = work + end;
  }

  __device__ void solve(Factors* checkpoints, Factors* recomputed) {
    Front front = {{}, Gas(state(0))};
    eliminate_points(front, 0, count_, [&](int point, const Factor& factor) {
      if (point % SEGMENT == 0) checkpoints[point / SEGMENT].put(factor);
    });
    State coupling = solve_middle(front);
#pragma unroll 1
    for (int segment = kSegments - 1; segment >= 0; --segment) {
      const int first = segment * SEGMENT, end = min(first + SEGMENT, count_);
      if (first >= end) continue;
      front = {checkpoints[segment].get(), Gas(state(first))};
      if (SEGMENT > 1) {
        recomputed[0].put(front.factor);
        eliminate_points(front, first + 1, end, [&](int point, const Factor& factor) {
          if (point + 1 < end) recomputed[point - first].put(factor);
        });
      }
#pragma unroll 1
      for (int point = end - 1;; --point) {
        const State before = state(max(point - 1, first));
        const State x = front.factor.solution + front.factor.inverse * coupling;
        coupling = finish(point, front.gas, x, true);
        if (SEGMENT == 1 || point == first) break;
        front = {recomputed[point - 1 - first].get(), Gas(before)};
      }
    }
  }

 private:
  double *u_, *work_;
  const Index step_;
  const int count_;
  const double inviscid_;
  const bool writes_;  // spare lanes of the last warp repeat its last line

  __device__ State state(int point) const { return State::load(u_ + point * step_); }
  __device__ State value(int point) const { return State::load(work_ + point * step_); }

  // Moves the front over points [first, end). Each is read while the one before is worked on.
  template <class Keep>
  __device__ void eliminate_points(Front& front, int first, int end, Keep keep) const {
    State next_state = state(first), next_value = value(first);
#pragma unroll 1
    for (int point = first; point < end; ++point) {
      const Gas gas(next_state);
      const State right = next_value;
      if (point + 1 < end) {
        next_state = state(point + 1);
        next_value = value(point + 1);
      }
      front = {eliminate(front, gas, right, 1).factor(), gas};
      keep(point, front.factor);
    }
  }

  // Each end brings half of the middle point's own terms, and both solve for it.
  __device__ State solve_middle(const Front& front) const {
    const Gas gas(state(count_));
    Equation equation = eliminate(front, gas, value(count_), 0.5);
    for (int i = 0; i < kComponents; ++i) {
      equation.value[i] += __shfl_xor_sync(kAllLanes, equation.value[i], 1);
      for (int j = 0; j < kComponents; ++j)
        equation.matrix[i][j] += __shfl_xor_sync(kAllLanes, equation.matrix[i][j], 1);
    }
    __syncwarp();  // both have read the point that one now writes
    return finish(count_, gas, equation.factor().solution, step_ > 0);
  }

  // The equation of the point after the front. `share` scales the point's own terms.
  __device__ Equation eliminate(const Front& front, const Gas& gas, const State& value,
                                double share) const {
    constexpr double kOwn = kViscous * kDiffusion<Axis>;
    const Jacobian<Axis> onward(front.gas, kOwn, inviscid_, kViscous);
    const Jacobian<Axis> back(gas, -kOwn, inviscid_, -kViscous);
    Equation equation = {
        Jacobian<Axis>::viscous_part(gas, share * (1 + 2 * kOwn), share * 2 * kViscous),
        onward.add_product(share * value, front.factor.solution)};
#pragma unroll
    for (int j = 0; j < kComponents; ++j) {
      State column;
      for (int i = 0; i < kComponents; ++i) column[i] = equation.matrix[i][j];
      column = onward.add_product(column, back.column_after(front.factor.inverse, j));
      for (int i = 0; i < kComponents; ++i) equation.matrix[i][j] = column[i];
    }
    return equation;
  }

  // Stores a point's x, and returns what that adds to the equation of the point before it.
  __device__ State finish(int point, const Gas& gas, const State& x, bool owned) const {
    if (writes_ && owned)
      (Axis == 2 ? gas.u + x : x).store((Axis == 2 ? u_ : work_) + point * step_);
    return flux_change<Axis>(gas, Perturbation(gas, x), kViscous * kDiffusion<Axis>, -inviscid_,
                             kViscous);
  }
};

// A block is one warp. It has its own checkpoints, and uses them again for each set of lines.
template <int Axis>
__global__ void __launch_bounds__(kWarpSize, RESIDENT)
    sweep(double* u, double* work, Factors* checkpoints) {
  constexpr int kLines = kWarpSize / 2;
  for (int first = blockIdx.x * kLines; first < kInner * kInner; first += gridDim.x * kLines) {
    HalfLine<Axis> half(u, work, first + threadIdx.x / 2, threadIdx.x % 2);
    half.solve(checkpoints + i64(blockIdx.x) * kSegments, dynamic_shared<Factors>());
  }
}
