// Fourier transforms, with exp(-2 pi i jk / n), of a tile of lines held in a block's registers.
//
// A tile has TILE points, POINTS to a thread. Each stage of Stockham's algorithm is a transform of
// up to POINTS points within a thread, so a line of 32 x 16 crosses shared memory only once.
#pragma once

#include "ft/grid.cuh"
#include "include/intrinsics.cuh"

constexpr int kThreads = TILE / POINTS;

// w exp(-2 pi i k / Radix), for k < Radix / 2. Unrolling makes k a constant.
template <int Radix>
__device__ __forceinline__ Complex rotated(Complex w, int k) {
  static_assert(Radix <= 32);
  constexpr double kCosine[] = {1,
                                0.9807852804032304491,
                                0.9238795325112867561,
                                0.8314696123025452371,
                                0.7071067811865475244,
                                0.5555702330196022247,
                                0.3826834323650897717,
                                0.1950903220161282678};
  const int angle = k * (32 / Radix), rest = angle % 8;
  if (rest) w = w * Complex{kCosine[rest], -kCosine[8 - rest]};
  return angle < 8 ? w : times_minus_i(w);
}

// out[k] = sum over j of in[j Step] w^j exp(-2 pi i jk / Radix). Unless `Twiddled`, w is 1.
template <int Radix, int Step, bool Twiddled>
__device__ __forceinline__ void small_transform(const Complex* in, Complex w, Complex* out) {
  if constexpr (Radix == 1) {
    out[0] = in[0];
  } else {
    constexpr int kHalf = Radix / 2;
    small_transform<kHalf, 2 * Step, Twiddled>(in, w * w, out);
    small_transform<kHalf, 2 * Step, Twiddled>(in + Step, w * w, out + kHalf);
#pragma unroll
    for (int k = 0; k < kHalf; ++k) {
      const Complex even = out[k], odd = out[k + kHalf];
      if (!Twiddled && 4 * k % Radix == 0) {
        out[k] = even + rotated<Radix>(odd, k);
        out[k + kHalf] = even - rotated<Radix>(odd, k);
      } else {  // even + t odd and even - t odd, in six multiply-adds
        const Complex t = rotated<Radix>(w, k);
        out[k] = {even.x + t.x * odd.x - t.y * odd.y, even.y + t.x * odd.y + t.y * odd.x};
        out[k + kHalf] = {fma(2.0, even.x, -out[k].x), fma(2.0, even.y, -out[k].y)};
      }
    }
  }
}

// One thread's share of a tile of lines, each of N points that lie `Stride` apart in memory.
template <int N, int Stride>
struct Tile {
  static constexpr int kLines = TILE / N;
  static constexpr int kGap = N / POINTS;  // between a thread's points; also threads to a line
  // Neighbouring threads take neighbouring addresses: along a row, but across strided lines.
  static constexpr int kAbreast = Stride == 1 ? 1 : kLines;
  static_assert(kLines >= 1 && kGap >= 1 && kAbreast <= Stride);

  const u32 first = threadIdx.x / kAbreast % kGap;  // v[i] is point first + i kGap of its line
  const u32 line;
  Complex v[POINTS];

  __device__ explicit Tile(u32 number)
      : line(number * kLines + (Stride == 1 ? threadIdx.x / kGap : threadIdx.x % kLines)) {}

  __device__ Index point(int i) const { return first + i * kGap; }

  template <class T>
  __device__ T* address(T* array, int i) const {
    return array + (Stride == 1 ? line * N : line) + Index(first) * Stride +
           Index(i * kGap) * Stride;
  }

  template <int P>
  __device__ __forceinline__ void load(const Complex* array) {
#pragma unroll
    for (int i = 0; i < POINTS; ++i) v[i] = get<P>(address(array, i));
  }

  template <int P>
  __device__ __forceinline__ void store(Complex* array) const {
#pragma unroll
    for (int i = 0; i < POINTS; ++i) put<P>(address(array, i), v[i]);
  }

  // Merges transforms of length `Done` until the line is one.
  template <int Done = 1>
  __device__ __forceinline__ void transform(const Complex* roots) {
    if (NOFFT) {
      __syncthreads();
      return;
    }
    constexpr int kRadix = N / Done < POINTS ? N / Done : POINTS, kGroups = POINTS / kRadix;
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      const int power = point(group) % Done * (kLongestAxis / (Done * kRadix));
      Complex out[kRadix];
      small_transform<kRadix, kGroups, (Done > 1)>(v + group,
                                                   Done > 1 ? roots[power] : Complex{1, 0}, out);
#pragma unroll
      for (int k = 0; k < kRadix; ++k) v[group + k * kGroups] = out[k];
    }
    if constexpr (Done * kRadix < N) {
      // One part at a time halves the shared memory: the longest line then fits in 48 KiB.
      exchange<Done, &Complex::x>();
      exchange<Done, &Complex::y>();
      transform<Done * kRadix>(roots);
    }
  }

  // A point's place in shared memory. A gap after every POINTS spreads the writers over the banks.
  __device__ static u32 padded(u32 point) { return (point + point / POINTS) * kAbreast; }

  template <int Done, double Complex::* Part>
  __device__ __forceinline__ void exchange() {
    double* const own_line =
        dynamic_shared<double>() + line % kLines * (Stride == 1 ? padded(N) : 1);
    double* const to = own_line + padded(first / Done * Done * POINTS + first % Done);
    const double* const from = own_line + padded(first);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < POINTS; ++i) to[padded(i * Done)] = v[i].*Part;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < POINTS; ++i) v[i].*Part = from[padded(i * kGap)];
  }
};
