// The work of a sweep at one point (NPB's jacld and blts, or jacu and buts).
//
// The blocks that couple a point to its neighbours depend on that point alone. So each point solves
// for its own correction and applies its three blocks to it, without ever forming them.
#pragma once

#include "cfd/gas.cuh"

// Solves D x = b for the diagonal block D. In the changes of velocity and energy per unit mass
// it is triangular, with only two divisors that are not constant.
__device__ inline Perturbation solve_diagonal(const Gas& gas, const State& b) {
  constexpr double kTwice = 2 * DT * kSecondDifference, kFriction = kTwice * kViscosity;
  constexpr double kOwn = 1 + kTwice * (kDiffusion<0> + kDiffusion<1> + kDiffusion<2>);
  const double density = gas.u[kDensity];
  const double for_velocity = reciprocal(kOwn * density + kFriction * 10 / 3);
  const double for_energy = reciprocal(kOwn * density + kFriction * 3 * kConduction);

  Perturbation d;
  d.u[kDensity] = b[kDensity] * (1 / kOwn);
  for (int i = 0; i < 3; ++i) {
    d.velocity[i] = (b[kMomentum + i] - gas.velocity[i] * b[kDensity]) * for_velocity;
    d.u[kMomentum + i] = density * d.velocity[i] + gas.velocity[i] * d.u[kDensity];
  }
  d.kinetic = dot(gas.velocity, d.velocity);
  const double heating = kFriction * (10.0 / 3 - 3 * kConduction) * d.kinetic;
  d.energy = (b[kEnergy] - gas.energy * b[kDensity] - heating) * for_energy;
  d.u[kEnergy] = density * d.energy + gas.energy * d.u[kDensity];
  d.pressure = d.pressure_change(gas);
  return d;
}

// What a point's correction adds to the right-hand side of the next point in the sweep's direction.
template <int Axis, int Direction>
__device__ inline State outflow(const Gas& gas, const Perturbation& d) {
  constexpr double kViscous = OMEGA * DT * kSecondDifference;
  constexpr double kInviscid = Direction * OMEGA * DT * kFirstDifference;
  return flux_change<Axis>(gas, d, kViscous * kDiffusion<Axis>, kInviscid, kViscous);
}
