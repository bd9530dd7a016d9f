// Draws the keys: each is the mean of four uniform numbers, scaled to the range of values.
//
// Constants (-D):
//   KEYS_LOG2, VALUES_LOG2  the numbers of keys and of values, as powers of two

#include "include/random.cuh"
#include "is_/problem.cuh"

constexpr u64 kSeed = 314159265;
constexpr int kDrawsPerKey = 4;

// Makes the first `count` keys. The sum of four 46-bit states is exact, as NPB's doubles are.
__global__ void draw_keys(i64 count, u32* keys) {
  const i64 first = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
  const u64 to_next_key = random_jump((stride - 1) * kDrawsPerKey);
  u64 state = kSeed * random_jump(first * kDrawsPerKey);
  for (i64 i = first; i < count; i += stride, state *= to_next_key) {
    u64 sum = 0;
    for (int draw = 0; draw < kDrawsPerKey; ++draw)
      sum += (state *= kRandomMultiplier) & kRandomMask;
    keys[i] = sum >> (48 - VALUES_LOG2);
  }
}

__global__ void clear_tickets(u64* tickets) { *tickets = 0; }
