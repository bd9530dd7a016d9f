// The work of a sweep at one point (NPB's jacld and blts, or jacu and buts).
//
// The blocks that couple a point to its neighbours depend on that point alone. So each point solves
// for its own correction and applies its three blocks to it, without ever forming them.
#pragma once

#include "cfd/gas.cuh"

// The diagonal block D is kOwn times the identity, plus friction and conduction.
constexpr double kTwice = 2 * DT * kSecondDifference;
constexpr double kOwn = 1 + kTwice * (kDiffusion<0> + kDiffusion<1> + kDiffusion<2>);
constexpr double kOwnFriction = kTwice * kViscosity * 10 / 3;
constexpr double kOwnConduction = kTwice * kViscosity * 3 * kConduction;

// The solution x of D x = b, as changes in quantities per unit mass.
struct Correction {
  State b;
  double velocity[3], kinetic, energy;

  // `factor` times x, added to `sum`.
  __device__ State added_to(State sum, double factor) const {
    State own = b;
    for (int i = 0; i < 3; ++i) own[kMomentum + i] -= kOwnFriction * velocity[i];
    own[kEnergy] -= (kOwnFriction - kOwnConduction) * kinetic;
    own[kEnergy] -= kOwnConduction * energy;
    return sum + factor / kOwn * own;
  }
};

// What a point's blocks need of its state. None of it waits for the neighbours.
template <int Direction>
class Jacobians {
 public:
  __device__ explicit Jacobians(const State& u) : gas_(u) {
    const double density = u[kDensity], heat = gas_.energy - gas_.kinetic;
    for_velocity_ = reciprocal(kOwn * density + kOwnFriction);
    for_energy_ = reciprocal(kOwn * density + kOwnConduction);
    mass_by_velocity_ = kInviscid * density;
    pressure_by_heat_ = kInviscid * (kGamma - 1) * density;
    pressure_by_mass_ = kInviscid * (kGamma - 1) / kOwn * heat;
    pressure_ = pressure_by_heat_ * heat;
    for (int axis = 0; axis < 3; ++axis) {
      const double diffusion = kViscous * (axis == 2 ? kDiffusion<2> : kDiffusion<0>);
      speed_[axis] = diffusion / kOwn + kInviscid / kOwn * gas_.velocity[axis];
      transport_[axis] = (diffusion * density + kFriction) + kInviscid * u[kMomentum + axis];
    }
  }

  __device__ const State& state() const { return gas_.u; }

  // D is triangular in the correction's variables.
  __device__ Correction solve(const State& b) const {
    Correction d = {b};
    for (int i = 0; i < 3; ++i)
      d.velocity[i] = (b[kMomentum + i] - gas_.velocity[i] * b[kDensity]) * for_velocity_;
    d.kinetic = dot(gas_.velocity, d.velocity);
    const double heating = (kOwnFriction - kOwnConduction) * d.kinetic;
    d.energy = (b[kEnergy] - gas_.energy * b[kDensity] - heating) * for_energy_;
    return d;
  }

  // What the correction adds to the right-hand side of the next point along an axis. This is
  // `flux_change`, with the terms that the flow of mass carries gathered, to take a third less.
  template <int Axis>
  __device__ State outflow(const Correction& d) const {
    const double heat = d.energy - d.kinetic;
    const double mass = fma(mass_by_velocity_, d.velocity[Axis], speed_[Axis] * d.b[kDensity]);
    const double pressure = fma(pressure_by_heat_, heat, pressure_by_mass_ * d.b[kDensity]);
    const double normal_stress = fma(kFriction / 3, d.velocity[Axis], pressure);

    State flow = {mass};
    for (int i = 0; i < 3; ++i) {
      const double carried = gas_.velocity[i] * mass;
      flow[kMomentum + i] =
          fma(transport_[Axis], d.velocity[i], i == Axis ? carried + normal_stress : carried);
    }
    flow[kEnergy] = fma(gas_.energy, mass, kFriction * (kConduction - 1) * heat);
    flow[kEnergy] += pressure_ * d.velocity[Axis];
    flow[kEnergy] += transport_[Axis] * d.energy;
    flow[kEnergy] += gas_.velocity[Axis] * normal_stress;
    return flow;
  }

 private:
  static constexpr double kInviscid = Direction * OMEGA * DT * kFirstDifference;
  static constexpr double kViscous = OMEGA * DT * kSecondDifference;
  static constexpr double kFriction = kViscous * kViscosity;

  Gas gas_;
  double for_velocity_, for_energy_;  // the reciprocals of D's divisors
  double mass_by_velocity_, pressure_by_heat_, pressure_by_mass_, pressure_;
  double speed_[3], transport_[3];
};
