// NPB's full verification: the last table places every key, and the result must be in order.
//
// Constants (-D):
//   KEYS_LOG2, VALUES_LOG2  the numbers of keys and of values, as powers of two

#include "include/reduce.cuh"
#include "is_/problem.cuh"

constexpr u32 kEmpty = ~0u;
static_assert(kEmpty >= kValues);

// `rank_sum` can pass 2^64, so its terms' halves are added apart.
struct Findings {
  u64 rank_sum_low, rank_sum_high, out_of_order, lost, test_keys[kTestKeys];
};

template <class Visit>
__device__ inline void for_each_below(i64 count, Visit visit) {
  for (i64 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    visit(i);
}

__device__ inline void add_to(u64& total, u64 value) {
  value = block_reduce(value);
  if (threadIdx.x == 0) atomicAdd(&total, value);
}

__global__ void clear_placed_keys(const u32* keys, const i64* test_index, u32* placed,
                                  Findings* findings) {
  for_each_below(1, [&](i64) {
    *findings = {};
    for (int i = 0; i < kTestKeys; ++i) findings->test_keys[i] = keys[test_index[i]];
  });
  for_each_below(kKeys, [&](i64 i) { placed[i] = kEmpty; });
}

__global__ void sum_ranks(const Rank* table, Findings* findings) {
  u64 low = 0, high = 0;
  for_each_below(kValues, [&](i64 value) {
    const u64 rank = table[value], count = (value + 1 < kValues ? table[value + 1] : kKeys) - rank;
    low += count * (rank % (1 << 18));
    high += count * (rank >> 18);
  });
  add_to(findings->rank_sum_low, low);
  add_to(findings->rank_sum_high, high);
}

// Uses the table up. A wrong one may point anywhere.
__global__ void place_keys(const u32* keys, Rank* table, u32* placed) {
  for_each_below(kKeys, [&](i64 i) {
    const u32 key = load_streaming(keys + i);
    const Rank place = atomicAdd(table + key, Rank(1));
    if (place < kKeys) placed[place] = key;
  });
}

// There are as many places as keys, so each key that was lost leaves one empty.
__global__ void check_order(const u32* placed, Findings* findings) {
  u64 out_of_order = 0, lost = 0;
  for_each_below(kKeys, [&](i64 i) {
    out_of_order += i > 0 && placed[i - 1] > placed[i];
    lost += placed[i] == kEmpty;
  });
  add_to(findings->out_of_order, out_of_order);
  add_to(findings->lost, lost);
}
