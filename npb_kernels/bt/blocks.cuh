// The 5 x 5 blocks of BT's systems, held in registers. Every loop here unrolls.
#pragma once

#include "cfd/gas.cuh"

struct Matrix {
  State row[kComponents];

  __device__ State& operator[](int i) { return row[i]; }
  __device__ const State& operator[](int i) const { return row[i]; }

  friend __device__ State operator*(const Matrix& a, const State& x) {
    State product;
    for (int i = 0; i < kComponents; ++i) {
      product[i] = a[i][0] * x[0];
      for (int j = 1; j < kComponents; ++j) product[i] += a[i][j] * x[j];
    }
    return product;
  }

  // Gauss-Jordan in place. Like NPB it does not pivot: the blocks are diagonally dominant.
  __device__ void invert() {
#pragma unroll
    for (int pivot = 0; pivot < kComponents; ++pivot) {
      const double inverse = reciprocal(row[pivot][pivot]);
      row[pivot] = inverse * row[pivot];
      row[pivot][pivot] = inverse;
#pragma unroll
      for (int i = 0; i < kComponents; ++i) {
        if (i == pivot) continue;
        const double factor = -row[i][pivot];
        row[i] += factor * row[pivot];
        row[i][pivot] = factor * inverse;
      }
    }
  }
};

// own I + inviscid dF/du + viscous dV/du along an axis (NPB's fjac and njac). Seven of its entries
// are always zero, and are never touched.
template <int Axis>
struct Jacobian {
  static constexpr int kAlong = kMomentum + Axis;
  Matrix entries;

  static __device__ constexpr bool has(int row, int column) {
    return row == kAlong || row == kEnergy || column == kDensity || column == kAlong ||
           column == row;
  }

  // The viscous part alone, as on the diagonal.
  static __device__ Matrix viscous_part(const Gas& gas, double own, double viscous) {
    const double friction = viscous * kViscosity * gas.volume;
    Matrix m = {};
    m[kDensity][kDensity] = own;
    m[kEnergy][kEnergy] = own + friction * kConduction;
    m[kEnergy][kDensity] = -friction * kConduction * gas.energy;
    for (int i = 0; i < 3; ++i) {
      const double drag = friction * stress(Axis, i);
      m[kMomentum + i][kMomentum + i] = own + drag;
      m[kMomentum + i][kDensity] = -drag * gas.velocity[i];
      m[kEnergy][kMomentum + i] = (drag - friction * kConduction) * gas.velocity[i];
      m[kEnergy][kDensity] -= m[kEnergy][kMomentum + i] * gas.velocity[i];
    }
    return m;
  }

  __device__ Jacobian(const Gas& gas, double own, double inviscid, double viscous) {
    Matrix& m = entries;
    const double carried = inviscid * gas.velocity[Axis], push = inviscid * (kGamma - 1);
    const double enthalpy = gas.energy + gas.pressure * gas.volume;
    m = viscous_part(gas, own + carried, viscous);

    // F = u_axis (1, velocity, enthalpy) + pressure e_axis: first the change of the axis's
    // velocity.
    m[kDensity][kDensity] = own;
    m[kDensity][kAlong] = inviscid;
    for (int i = 0; i < 3; ++i) {
      m[kMomentum + i][kDensity] -= carried * gas.velocity[i];
      if (i != Axis) m[kMomentum + i][kAlong] = inviscid * gas.velocity[i];
    }
    m[kAlong][kAlong] += carried;
    m[kEnergy][kDensity] -= carried * enthalpy;
    m[kEnergy][kAlong] += inviscid * enthalpy;

    // Then the change of pressure, which pushes along the axis and does work.
    const double work = carried * (kGamma - 1);
    m[kAlong][kDensity] += push * gas.kinetic;
    m[kEnergy][kDensity] += work * gas.kinetic;
    for (int i = 0; i < 3; ++i) {
      const double entry = -push * gas.velocity[i];
      m[kAlong][kMomentum + i] = i == Axis ? m[kAlong][kAlong] + entry : entry;
      m[kEnergy][kMomentum + i] -= work * gas.velocity[i];
    }
    m[kAlong][kEnergy] = push;
    m[kEnergy][kEnergy] += work;
  }

  // sum + this x
  __device__ State add_product(State sum, const State& x) const {
#pragma unroll
    for (int i = 0; i < kComponents; ++i)
#pragma unroll
      for (int j = 0; j < kComponents; ++j)
        if (has(i, j)) sum[i] += entries[i][j] * x[j];
    return sum;
  }

  // Column `j` of a times this.
  __device__ State column_after(const Matrix& a, int j) const {
    State column;
#pragma unroll
    for (int i = 0; i < kComponents; ++i) {
      column[i] = a[i][j] * entries[j][j];
#pragma unroll
      for (int k = 0; k < kComponents; ++k)
        if (k != j && has(k, j)) column[i] += a[i][k] * entries[k][j];
    }
    return column;
  }
};
