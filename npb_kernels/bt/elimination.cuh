// Block Gaussian elimination along half a line, one point at a time.
//
// Constants (-D):
//   DT  the time step
//   and those of cfd/grid.cuh
#pragma once

#include "bt/blocks.cuh"

// What is left of a point's row of the system once the points before it are eliminated.
//   As an equation:  block x + (the upper block) next x = value
//   As a factor:     x + block next x = value
struct BlockRow {
  Matrix block;
  State value;

  static constexpr int kElements = kComponents * (kComponents + 1);

  __device__ double& element(int i) {
    const int row = i % kComponents, column = i / kComponents;
    return column < kComponents ? block[row][column] : value[row];
  }

  // A factor's x.
  __device__ State substitute(const State& next_x) const {
    State x = value;
    for (int i = 0; i < kComponents; ++i)
      for (int j = 0; j < kComponents; ++j) x[i] -= block[i][j] * next_x[j];
    return x;
  }
};

template <int Axis>
class Elimination {
 public:
  __device__ explicit Elimination(bool reversed) : inviscid_(reversed ? -kInviscid : kInviscid) {}

  // Of the point reached.
  __device__ const BlockRow& equation() const { return equation_; }

  // At a line's first point.
  __device__ void start(const State& state, const State& right_side) {
    gas_ = Gas(state);
    equation_ = own_terms(gas_, right_side);
  }

  // At a point whose equation was saved.
  __device__ void resume(const State& state, const BlockRow& equation) {
    gas_ = Gas(state);
    equation_ = equation;
  }

  // Moves on to the next point, and returns the factor of the one before.
  __device__ BlockRow advance(const State& state, const State& right_side) {
    const Gas gas(state);
    return eliminate_from(own_terms(gas, right_side), gas);
  }

  // Solves for the point reached, which adjoins the one that lane `other` has reached from the
  // line's other end.
  __device__ State solve_middle(int other) {
    BlockRow equation;
    State state;
#pragma unroll
    for (int i = 0; i < BlockRow::kElements; ++i)
      equation.element(i) = __shfl_sync(kAllLanes, equation_.element(i), other);
    for (int i = 0; i < kComponents; ++i) state[i] = __shfl_sync(kAllLanes, gas_.u[i], other);
    const BlockRow factor = eliminate_from(equation, Gas(state));
    return factor.substitute(Lu(equation_.block).solve(equation_.value));
  }

  // What a point's x adds to the equation before it, in conserved variables.
  __device__ State coupling(const State& state, const State& x) const {
    const Gas gas(state);
    return Basis(gas) * (upper_block(gas) * x);
  }

  // Solves for the point reached, given the next one's coupling.
  __device__ State solve(const State& coupling) const {
    return Lu(equation_.block).solve(equation_.value - Basis(gas_).solve(coupling));
  }

 private:
  static constexpr double kViscous = DT * kSecondDifference, kInviscid = DT * kFirstDifference;
  static constexpr double kOwn = kViscous * kDiffusion<Axis>;

  const double inviscid_;
  BlockRow equation_;
  Gas gas_;

  // How a point enters the equation before it, and with the sign changed, the one after it.
  __device__ Jacobian<Axis> upper_block(const Gas& gas) const {
    return {gas, -kOwn, inviscid_, -kViscous};
  }
  __device__ Jacobian<Axis> minus_lower_block(const Gas& gas) const {
    return {gas, kOwn, inviscid_, kViscous};
  }

  static __device__ BlockRow own_terms(const Gas& gas, const State& right_side) {
    const State diagonal = viscous_diagonal<Axis>(gas, 1 + 2 * kOwn, 2 * kViscous);
    BlockRow equation;
    for (int i = 0; i < kComponents; ++i)
      for (int j = 0; j < kComponents; ++j) equation.block[i][j] = i == j ? diagonal[i] : kNothing;
    equation.value = Basis(gas).solve(right_side);
    return equation;
  }

  // Eliminates the point reached from the next one's equation, moves there and returns the factor.
  __device__ BlockRow eliminate_from(BlockRow next, const Gas& gas) {
    const Basis to_next = Basis(gas_).relative_to(Basis(gas)), from_next = to_next.inverse();
    const Jacobian<Axis> minus_lower = minus_lower_block(gas_), upper = upper_block(gas);
    const Lu lu(equation_.block);
    BlockRow factor;
    factor.value = lu.solve(equation_.value);
    next.value += to_next * (minus_lower * factor.value);
#pragma unroll
    for (int j = 0; j < kComponents; ++j) {
      const State column = lu.solve(upper.column_in(from_next, j), upper.first_row(j));
      const State change = to_next * (minus_lower * column);
      for (int i = 0; i < kComponents; ++i) {
        factor.block[i][j] = column[i];
        next.block[i][j] += change[i];
      }
    }
    equation_ = next;
    gas_ = gas;
    return factor;
  }
};
