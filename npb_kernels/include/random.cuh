// NPB's generator (randlc): x <- 5^13 x mod 2^46, giving x / 2^46.
//
// States are kept modulo 2^64, which 2^46 divides, so stepping is one wrapping multiplication.
#pragma once

#include "include/types.cuh"

constexpr u64 kRandomMultiplier = 1220703125;
constexpr u64 kRandomMask = (1ULL << 46) - 1;

// The multiplier that advances a state by `steps` draws.
__device__ constexpr u64 random_jump(u64 steps) {
  u64 jump = 1;
  for (u64 power = kRandomMultiplier; steps; steps >>= 1, power *= power)
    if (steps & 1) jump *= power;
  return jump;
}

// A state's value in (0, 1), exactly: its bits become the mantissa of a number in [1, 2).
__device__ inline double random_value(u64 state) {
  return __longlong_as_double(0x3ffULL << 52 | (state & kRandomMask) << 6) - 1.0;
}

__device__ inline double random_draw(u64& state) {
  return random_value(state *= kRandomMultiplier);
}
