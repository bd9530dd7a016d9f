// SP's changes of variable (NPB's txinvr, ninvr, pinvr, tzetar).
//
// Along an axis the equations split into five waves. Entropy and two shear waves move with the
// gas, and two sound waves at its speed plus and minus that of sound: three systems a line.
#pragma once

#include "cfd/gas.cuh"

// The order of a point's waves. The three that share a system are adjacent.
constexpr int kEntropy = 0, kShear = 1, kSound = 3;

// A correction in the variables that the waves of every axis are sums of.
struct Primitive {
  double entropy;  // the change of density that the pressure does not account for
  double velocity[3];
  double sound;  // the change of pressure, over density times the speed of sound

  template <int Axis>
  static __device__ Primitive from_waves(const State& waves) {
    Primitive change = {waves[kEntropy], {}, 0.5 * (waves[kSound] + waves[kSound + 1])};
    change.velocity[Axis] = 0.5 * (waves[kSound] - waves[kSound + 1]);
    for (int i = 0; i < 2; ++i) change.velocity[(Axis + 1 + i) % 3] = waves[kShear + i];
    return change;
  }

  template <int Axis>
  __device__ State waves() const {
    return {entropy, velocity[(Axis + 1) % 3], velocity[(Axis + 2) % 3], sound + velocity[Axis],
            sound - velocity[Axis]};
  }
};

struct Acoustics : Gas {
  double sound_speed, slowness;

  __device__ explicit Acoustics(const State& state) : Gas(state) {
    const double squared = kGamma * (kGamma - 1) * (energy - kinetic);
    slowness = reciprocal_root(squared);
    sound_speed = squared * slowness;
  }

  __device__ Primitive to_primitive(const State& change) const {
    const Perturbation d(*this, change);
    const double compression = d.pressure * slowness;
    return {change[kDensity] - compression * slowness,
            {d.velocity[0], d.velocity[1], d.velocity[2]},
            compression * volume};
  }

  __device__ State to_conserved(const Primitive& d) const {
    const double compression = d.sound * u[kDensity];
    State change;
    change[kDensity] = d.entropy + compression * slowness;
    for (int i = 0; i < 3; ++i)
      change[kMomentum + i] = u[kDensity] * d.velocity[i] + velocity[i] * change[kDensity];
    change[kEnergy] = kinetic * change[kDensity] + u[kDensity] * dot(velocity, d.velocity) +
                      compression * sound_speed * (1 / (kGamma - 1));
    return change;
  }
};
