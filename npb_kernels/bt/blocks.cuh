// The 5 x 5 blocks of BT's systems, held in registers. Every loop here unrolls.
//
// A point's unknowns and its equation are taken in primitive variables: the changes in density, in
// velocity and in internal energy, the last two times the density. That leaves the solution as it
// is, but makes a point's own block diagonal and its Jacobians (NPB's fjac and njac) sparse.
#pragma once

#include "cfd/gas.cuh"

constexpr double kNothing = -0.0;  // unlike with 0, adding to it takes no instruction

struct Matrix {
  State row[kComponents];

  __device__ State& operator[](int i) { return row[i]; }
  __device__ const State& operator[](int i) const { return row[i]; }
};

// A matrix's LU factors, with the pivots inverted. Like NPB it exchanges no rows.
class Lu {
 public:
  __device__ explicit Lu(const Matrix& matrix) : lu_(matrix) {
#pragma unroll
    for (int pivot = 0; pivot < kComponents; ++pivot) {
      lu_[pivot][pivot] = reciprocal(lu_[pivot][pivot]);
#pragma unroll
      for (int i = pivot + 1; i < kComponents; ++i) {
        lu_[i][pivot] *= lu_[pivot][pivot];
#pragma unroll
        for (int j = pivot + 1; j < kComponents; ++j) lu_[i][j] -= lu_[i][pivot] * lu_[pivot][j];
      }
    }
  }

  // The components of `x` before `first` are zero.
  __device__ State solve(State x, int first = 0) const {
#pragma unroll
    for (int j = 0; j < kComponents; ++j)
#pragma unroll
      for (int i = j + 1; i < kComponents; ++i)
        if (j >= first) x[i] -= lu_[i][j] * x[j];
#pragma unroll
    for (int j = kComponents - 1; j >= 0; --j) {
      x[j] *= lu_[j][j];
#pragma unroll
      for (int i = 0; i < j; ++i) x[i] -= lu_[i][j] * x[j];
    }
    return x;
  }

 private:
  Matrix lu_;
};

// The triangular matrix that takes a point's primitive variables to the conserved ones.
struct Basis {
  double velocity[3], energy;

  __device__ explicit Basis(const Gas& gas)
      : velocity{gas.velocity[0], gas.velocity[1], gas.velocity[2]}, energy(gas.energy) {}

  // To another point's primitive variables instead, by a matrix of the same form.
  __device__ Basis relative_to(const Basis& other) const {
    Basis basis = *this;
    basis.energy -= other.energy;
    for (int i = 0; i < 3; ++i) {
      basis.velocity[i] -= other.velocity[i];
      basis.energy -= other.velocity[i] * basis.velocity[i];
    }
    return basis;
  }

  __device__ Basis inverse() const {
    Basis basis = *this;
    basis.energy = -energy;
    for (int i = 0; i < 3; ++i) {
      basis.velocity[i] = -velocity[i];
      basis.energy += velocity[i] * velocity[i];
    }
    return basis;
  }

  __device__ State operator*(State x) const {
    x[kEnergy] += energy * x[kDensity];
    for (int i = 0; i < 3; ++i) {
      x[kEnergy] += velocity[i] * x[kMomentum + i];
      x[kMomentum + i] += velocity[i] * x[kDensity];
    }
    return x;
  }

  // The inverse times x.
  __device__ State solve(State x) const {
    x[kEnergy] -= energy * x[kDensity];
    for (int i = 0; i < 3; ++i) {
      x[kMomentum + i] -= velocity[i] * x[kDensity];
      x[kEnergy] -= velocity[i] * x[kMomentum + i];
    }
    return x;
  }

  // Adds a multiple of one of its columns to `sum`.
  __device__ void add_column(State& sum, int column, double multiple) const {
    sum[column] += multiple;
    if (column == kDensity) {
      for (int i = 0; i < 3; ++i) sum[kMomentum + i] += multiple * velocity[i];
      sum[kEnergy] += multiple * energy;
    } else if (column != kEnergy) {
      sum[kEnergy] += multiple * velocity[column - kMomentum];
    }
  }
};

// own I + viscous dV/du along an axis, which is diagonal.
template <int Axis>
__device__ inline State viscous_diagonal(const Gas& gas, double own, double viscous) {
  const double friction = viscous * kViscosity;
  State diagonal = {own};
  for (int i = 0; i < 3; ++i)
    diagonal[kMomentum + i] = own + friction * stress(Axis, i) * gas.volume;
  diagonal[kEnergy] = own + friction * kConduction * gas.volume;
  return diagonal;
}

// own I + inviscid dF/du + viscous dV/du along an axis. Off the diagonal there are only the sound
// waves, which couple the velocity along the axis with the density and the energy.
template <int Axis>
class Jacobian {
 public:
  __device__ Jacobian(const Gas& gas, double own, double inviscid, double viscous) {
    const State diagonal =
        viscous_diagonal<Axis>(gas, own + inviscid * gas.velocity[Axis], viscous);
    for (int i = 0; i < kComponents; ++i) entries_[i][i] = diagonal[i];
    const double push = inviscid * (kGamma - 1);
    entries_[kDensity][kAlong] = inviscid;
    entries_[kAlong][kEnergy] = push;
    entries_[kAlong][kDensity] = entries_[kEnergy][kAlong] = push * (gas.energy - gas.kinetic);
  }

  static __device__ constexpr int first_row(int column) {
    return column == kAlong ? kDensity : column == kEnergy ? kAlong : column;
  }

  __device__ State operator*(const State& x) const {
    State product;
#pragma unroll
    for (int i = 0; i < kComponents; ++i) {
      product[i] = entries_[i][i] * x[i];
#pragma unroll
      for (int j = 0; j < kComponents; ++j)
        if (couples(i, j)) product[i] += entries_[i][j] * x[j];
    }
    return product;
  }

  // Column `j` of `basis` times this.
  __device__ State column_in(const Basis& basis, int j) const {
    State column = {kNothing, kNothing, kNothing, kNothing, kNothing};
#pragma unroll
    for (int i = kComponents - 1; i >= 0; --i)
      if (i == j || couples(i, j)) basis.add_column(column, i, entries_[i][j]);
    return column;
  }

 private:
  static constexpr int kAlong = kMomentum + Axis;
  Matrix entries_;  // the zeros are never touched

  static __device__ constexpr bool couples(int i, int j) {
    return (i == kAlong && (j == kDensity || j == kEnergy)) ||
           (j == kAlong && (i == kDensity || i == kEnergy));
  }
};
