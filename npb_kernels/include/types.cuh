// Integer types and compile-time arithmetic. NVRTC has no standard headers.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

constexpr int kWarpSize = 32;
constexpr u32 kAllLanes = 0xffffffffu;

template <bool Condition, class IfTrue, class IfFalse>
struct Select {
  using Type = IfTrue;
};
template <class IfTrue, class IfFalse>
struct Select<false, IfTrue, IfFalse> {
  using Type = IfFalse;
};

// The cheapest signed type that can index, and count, `Count` things.
template <i64 Count>
using IndexFor = typename Select<(Count < (1LL << 31)), int, i64>::Type;

template <class T>
__device__ constexpr T ceil_div(T count, T size) {
  return (count + size - 1) / size;
}

template <class T>
__device__ constexpr T round_up(T count, T multiple) {
  return ceil_div(count, multiple) * multiple;
}

__device__ constexpr int log2_of(i64 power_of_two) {
  return power_of_two <= 1 ? 0 : 1 + log2_of(power_of_two / 2);
}
