// The grid, whose arrays have x fastest, and the arithmetic of its complex values.
#pragma once

#include "include/types.cuh"

constexpr int kPlane = NX * NY;
constexpr int kPitch = kPlane + PAD;
constexpr i64 kGridPoints = i64(kPlane) * NZ;
constexpr int kLongestAxis = NX > NY&& NX > NZ ? NX : NY > NZ ? NY : NZ;

using Index = IndexFor<i64(kPitch) * NZ>;
static_assert(Index(kGridPoints) == kGridPoints);

using Complex = double2;

__device__ inline Complex operator+(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; }
__device__ inline Complex operator-(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; }
__device__ inline Complex operator*(Complex a, Complex b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}
__device__ inline Complex operator*(double a, Complex b) { return {a * b.x, a * b.y}; }
__device__ inline Complex conjugate(Complex a) { return {a.x, -a.y}; }
__device__ inline Complex times_minus_i(Complex a) { return {a.y, -a.x}; }

#ifdef EMULATED
template <int P>
inline Complex get(const Complex* p) {
  return *p;
}
template <int P>
inline void put(Complex* p, Complex v) {
  *p = v;
}
#else
template <int P>
__device__ inline u64 policy() {
  return P == 2 ? 0x12F0000000000000ull : 0x14F0000000000000ull;
}
template <int P>
__device__ inline Complex get(const Complex* p) {
  if (P == 0) return __ldcg(p);
  if (P == 1) return __ldcs(p);
  if (P == 4) return *p;
  Complex v;
  if (P == 5)
    asm volatile("ld.global.L1::no_allocate.v2.f64 {%0,%1}, [%2];"
                 : "=d"(v.x), "=d"(v.y)
                 : "l"(p)
                 : "memory");
  else if (P == 6)
    asm volatile("ld.global.L2::256B.v2.f64 {%0,%1}, [%2];"
                 : "=d"(v.x), "=d"(v.y)
                 : "l"(p)
                 : "memory");
  else
    asm volatile("ld.global.cg.L2::cache_hint.v2.f64 {%0,%1}, [%2], %3;"
                 : "=d"(v.x), "=d"(v.y)
                 : "l"(p), "l"(policy<P>())
                 : "memory");
  return v;
}
template <int P>
__device__ inline void put(Complex* p, Complex v) {
  if (P == 0)
    *p = v;
  else if (P == 1)
    __stcs(p, v);
  else if (P == 4)
    __stcg(p, v);
  else
    asm volatile("st.global.L2::cache_hint.v2.f64 [%2], {%0,%1}, %3;" ::"d"(v.x), "d"(v.y), "l"(p),
                 "l"(policy<P>())
                 : "memory");
}
#endif
