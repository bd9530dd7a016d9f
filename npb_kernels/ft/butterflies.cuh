// Fourier transforms of up to 32 points in one thread's registers.
#pragma once

#include "ft/complex.cuh"

// w exp(-2 pi i k / Radix), for k < Radix / 2. Unrolling makes k a constant.
template <int Radix>
__device__ __forceinline__ Complex rotated(Complex w, int k) {
  static_assert(Radix <= 32);
  constexpr double kCosine[] = {// of multiples of 2 pi / 32
                                1.0000000000000000000, 0.9807852804032304491, 0.9238795325112867561,
                                0.8314696123025452371, 0.7071067811865475244, 0.5555702330196022247,
                                0.3826834323650897717, 0.1950903220161282678};
  const int angle = k * (32 / Radix), past_axis = angle % 8;
  if (past_axis) w = w * Complex{kCosine[past_axis], -kCosine[8 - past_axis]};
  return angle < 8 ? w : Complex{w.y, -w.x};
}

// out[k] = sum over j of in[j Step] w^j exp(-2 pi i jk / Radix). Unless `Twiddled`, w is 1.
//
// With `Rows` above 1 it is instead the two-dimensional transform of that many rows, and its result
// is transposed. That takes the same butterflies, with no twiddle from one axis to the other.
template <int Radix, int Step, bool Twiddled, int Rows = 1>
__device__ __forceinline__ void butterflies(const Complex* in, Complex* out, Complex w = {1, 0}) {
  if constexpr (Radix == 1) {
    out[0] = in[0];
  } else {
    constexpr int kHalf = Radix / 2;
    butterflies<kHalf, 2 * Step, Twiddled, Rows>(in, out, w * w);
    butterflies<kHalf, 2 * Step, Twiddled, Rows>(in + Step, out + kHalf, w * w);
#pragma unroll
    for (int k = 0; k < kHalf; ++k) {
      const Complex even = out[k], odd = out[k + kHalf];
      const int turn = Radix > Rows ? k - k % Rows : k;
      if (!Twiddled && 4 * turn % Radix == 0) {
        out[k] = even + rotated<Radix>(odd, turn);
        out[k + kHalf] = even - rotated<Radix>(odd, turn);
      } else {  // even + t odd and even - t odd, in six multiply-adds
        const Complex t = rotated<Radix>(w, turn);
        out[k] = {even.x + t.x * odd.x - t.y * odd.y, even.y + t.x * odd.y + t.y * odd.x};
        out[k + kHalf] = {fma(2.0, even.x, -out[k].x), fma(2.0, even.y, -out[k].y)};
      }
    }
  }
}
