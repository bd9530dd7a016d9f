// The problem's sizes, and the types that they need.
#pragma once

#include "include/types.cuh"

constexpr i64 kKeys = 1LL << KEYS_LOG2;
constexpr i64 kValues = 1LL << VALUES_LOG2;
constexpr int kTestKeys = 5;

using Index = IndexFor<kKeys>;                               // of a key
using Rank = Select<(kKeys < (1LL << 32)), u32, u64>::Type;  // from 0 to the number of keys
static_assert(Index(kKeys) == kKeys && Rank(kKeys) == kKeys && u32(kValues) == kValues);

// Neighbours that move together, in loads and stores of 16 bytes.
template <class T, int Count = 16 / sizeof(T)>
struct alignas(16) Vector {
  T at[Count];
};
