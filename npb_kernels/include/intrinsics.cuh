// Inline PTX and newer intrinsics, each with a plain twin for old GPUs and the emulator.
#pragma once

#include "include/types.cuh"

// The launch's dynamic shared memory, aligned to 16 bytes.
template <class T>
__device__ inline T* dynamic_shared() {
#ifdef EMULATED
  return reinterpret_cast<T*>(emulator::shared_memory.data());
#else
  extern __shared__ double2 dynamic_shared_memory[];
  return reinterpret_cast<T*>(dynamic_shared_memory);
#endif
}

// Reads what another block wrote during this launch. The multiprocessor's own cache may be stale.
template <class T>
__device__ inline T load_from_l2(const T* address) {
#ifdef EMULATED
  return *address;
#else
  return __ldcg(address);
#endif
}

// Reads data that is used once, without pushing other data out of the caches.
template <class T>
__device__ inline T load_streaming(const T* address) {
#ifdef EMULATED
  return *address;
#else
  return __ldcs(address);
#endif
}

// 1/x to about an ulp, for x well inside the normal range. Division would add a branch for the
// rest.
__device__ inline double reciprocal(double x) {
#ifdef EMULATED
  return 1 / x;
#else
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x, guess, 1.0);
  return fma(guess, fma(error, error, error), guess);
#endif
}

// 1/sqrt(x), likewise.
__device__ inline double reciprocal_root(double x) {
#ifdef EMULATED
  return 1 / sqrt(x);
#else
  double guess;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x * guess, guess, 1.0);
  return fma(guess * error, fma(error, 0.375, 0.5), guess);
#endif
}
