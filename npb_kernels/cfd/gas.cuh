// The equations that BT, SP and LU share: Navier-Stokes for an ideal gas on the unit cube.
//
// Along each axis, du/dt gains the central difference of an inviscid flux F, the second difference
// of a viscous potential V plus artificial diffusion, and a fourth-difference dissipation.
#pragma once

#include "cfd/grid.cuh"

constexpr double kGamma = 1.4;         // NPB's c1; its c2 is one less
constexpr double kViscosity = 0.1;     // c3 c4
constexpr double kConduction = 1.96;   // c1 c5, relative to the viscosity
constexpr double kDissipation = 0.25;  // dssp
constexpr double kSpacing = 1.0 / (N - 1);
constexpr double kFirstDifference = 0.5 * (N - 1), kSecondDifference = double(N - 1) * (N - 1);

template <int Axis>
constexpr double kDiffusion = Axis == 2 ? 1.0 : 0.75;  // dx, dy, dz

// The viscous stress is 4/3 as strong along the axis as across it.
__device__ constexpr double stress(int axis, int direction) {
  return axis == direction ? 4.0 / 3 : 1;
}

constexpr int kDensity = 0, kMomentum = 1, kEnergy = 4;

// The five conserved quantities at a point, or a change in them.
struct State {
  double component[kComponents];

  __device__ double& operator[](int i) { return component[i]; }
  __device__ double operator[](int i) const { return component[i]; }

  static __device__ State load(const double* from) {
    return {from[0], from[1], from[2], from[3], from[4]};
  }
  __device__ void store(double* to) const {
    for (int i = 0; i < kComponents; ++i) to[i] = component[i];
  }
  __device__ State& operator+=(const State& other) {
    for (int i = 0; i < kComponents; ++i) component[i] += other[i];
    return *this;
  }
  friend __device__ State operator+(State a, const State& b) { return a += b; }
  friend __device__ State operator*(double factor, State a) {
    for (int i = 0; i < kComponents; ++i) a[i] *= factor;
    return a;
  }
  friend __device__ State operator-(const State& a, const State& b) { return a + -1.0 * b; }
};

__device__ inline double dot(const double* a, const double* b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// What follows from a state. Recomputing these costs less than reading them from memory.
struct Gas {
  State u;
  double volume;  // 1 / density
  double velocity[3];
  double kinetic, energy;  // per unit mass
  double pressure;

  Gas() = default;
  __device__ explicit Gas(const State& state) : u(state), volume(reciprocal(state[kDensity])) {
    for (int i = 0; i < 3; ++i) velocity[i] = u[kMomentum + i] * volume;
    kinetic = 0.5 * dot(velocity, velocity);
    energy = u[kEnergy] * volume;
    pressure = (kGamma - 1) * (u[kEnergy] - u[kDensity] * kinetic);
  }
};

// sum + own u + inviscid F(u) + viscous V(u), along one axis.
template <int Axis>
__device__ inline State add_fluxes(State sum, const Gas& gas, double own, double inviscid,
                                   double viscous) {
  const double along = gas.velocity[Axis], friction = viscous * kViscosity;
  sum += (own + inviscid * along) * gas.u;
  for (int i = 0; i < 3; ++i) sum[kMomentum + i] += friction * stress(Axis, i) * gas.velocity[i];
  sum[kMomentum + Axis] += inviscid * gas.pressure;
  sum[kEnergy] += along * (inviscid * gas.pressure + friction / 6 * along);
  sum[kEnergy] += friction * ((1 - kConduction) * gas.kinetic + kConduction * gas.energy);
  return sum;
}

// A small change of state, with the changes in the gas that it brings.
struct Perturbation {
  State u;
  double velocity[3];
  double kinetic, energy, pressure;

  Perturbation() = default;
  __device__ Perturbation(const Gas& gas, const State& change) : u(change) {
    for (int i = 0; i < 3; ++i)
      velocity[i] = (u[kMomentum + i] - gas.velocity[i] * u[kDensity]) * gas.volume;
    kinetic = dot(gas.velocity, velocity);
    energy = (u[kEnergy] - gas.energy * u[kDensity]) * gas.volume;
    pressure = pressure_change(gas);
  }

  __device__ double pressure_change(const Gas& gas) const {
    return (kGamma - 1) * (u[kEnergy] - gas.kinetic * u[kDensity] - gas.u[kDensity] * kinetic);
  }
};

// The derivative of `add_fluxes` in the direction `d`: a Jacobian times a vector, with no matrix.
template <int Axis>
__device__ inline State flux_change(const Gas& gas, const Perturbation& d, double own,
                                    double inviscid, double viscous) {
  const double along = gas.velocity[Axis], friction = viscous * kViscosity;
  const double carried = inviscid * d.velocity[Axis];
  State sum = (own + inviscid * along) * d.u + carried * gas.u;
  for (int i = 0; i < 3; ++i) sum[kMomentum + i] += friction * stress(Axis, i) * d.velocity[i];
  sum[kMomentum + Axis] += inviscid * d.pressure;
  sum[kEnergy] += along * (inviscid * d.pressure + friction / 3 * d.velocity[Axis]);
  sum[kEnergy] += carried * gas.pressure;
  sum[kEnergy] += friction * ((1 - kConduction) * d.kinetic + kConduction * d.energy);
  return sum;
}
