// Turns a counter into bits that look random.
#pragma once

#include "include/types.cuh"

constexpr u64 kGoldenRatio = 0x9e3779b97f4a7c15;  // times 2^64, and odd

// One-to-one, as each of its steps is.
__device__ inline u64 scramble(u64 bits) {
  bits = (bits ^ bits >> 32) * kGoldenRatio;
  bits = (bits ^ bits >> 29) * kGoldenRatio;
  return bits ^ bits >> 32;
}
