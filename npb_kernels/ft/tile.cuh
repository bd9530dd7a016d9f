// Fourier transforms of the lines of a tile, which a block holds in its registers.
//
// A tile has TILE points, POINTS to a thread. Each stage of Stockham's algorithm takes up to POINTS
// points within a thread, so a line of 32 x 16 points crosses shared memory only once.
//
// Constants (-D):
//   TILE, POINTS  points in a tile, and in a thread
//   RESIDENT      blocks on a multiprocessor
//   and those of grid.cuh
#pragma once

#include "ft/butterflies.cuh"
#include "ft/grid.cuh"
#include "include/intrinsics.cuh"

constexpr int kThreads = TILE / POINTS;

// Where neighbouring threads find neighbouring addresses: along a line, or across strided ones.
enum class Lanes { along, across };

// One thread's share of a tile of lines of N points. `Rows` is as in `butterflies`.
template <int N, Lanes Direction, int Rows = 1>
class Tile {
  static constexpr bool kAcross = Direction == Lanes::across;

 public:
  static constexpr int kLines = TILE / N;
  static constexpr int kGap = N / POINTS;  // between a thread's points; also threads to a line
  static_assert(kLines >= 1 && kGap >= 1 && Rows <= POINTS);

  const u32 line, first;
  Complex v[POINTS];  // v[i] is point first + i kGap of the line

  __device__ explicit Tile(u32 number)
      : line(number * kLines + (kAcross ? threadIdx.x % kLines : threadIdx.x / kGap)),
        first(kAcross ? threadIdx.x / kLines : threadIdx.x % kGap) {}

  // Calls `visit` with each value and its address. `place` takes a line and a point to an index.
  template <class T, class Place, class Visit>
  __device__ __forceinline__ void each(T* array, Place place, Visit visit) {
    array += place(line, first);
#pragma unroll
    for (int i = 0; i < POINTS; ++i) visit(v[i], array + place(0, i * kGap));
  }

  // Merges transforms of `Done` points until each line is one.
  template <int Done = 1>
  __device__ __forceinline__ void transform(const Complex* roots) {
    constexpr int kRadix = N / Done < POINTS ? N / Done : POINTS, kGroups = POINTS / kRadix;
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      Complex out[kRadix];
      if constexpr (Done == 1) {
        butterflies<kRadix, kGroups, false, Rows>(v + group, out);
      } else {
        const u32 k = (first + group * kGap) % Done / Rows;
        const Complex root = roots[k * (kLongestAxis / (Done / Rows * kRadix))];
        butterflies<kRadix, kGroups, true>(v + group, out, root);
      }
#pragma unroll
      for (int k = 0; k < kRadix; ++k) v[group + k * kGroups] = out[k];
    }
    if constexpr (Done * kRadix < N) {
      exchange(line, first / Done * Done * POINTS + first % Done, Done);
      transform<Done * kRadix>(roots);
    }
  }

  // Sends v[i] to the thread that holds point `to_point + i step` of a line, and takes its own.
  // One part at a time halves the shared memory, so that the longest line fits in 48 KiB.
  __device__ __forceinline__ void exchange(u32 to_line, u32 to_point, int step) {
    exchange_part<&Complex::x>(in_shared(to_line, to_point), step);
    exchange_part<&Complex::y>(in_shared(to_line, to_point), step);
  }

 private:
  // A gap after every POINTS points spreads the writers over the banks.
  __device__ static u32 padded(u32 point) {
    return (point + point / POINTS) * (kAcross ? kLines : 1);
  }

  __device__ static double* in_shared(u32 line, u32 point) {
    return dynamic_shared<double>() + line % kLines * (kAcross ? 1 : padded(N)) + padded(point);
  }

  template <double Complex::* Part>
  __device__ __forceinline__ void exchange_part(double* to, int step) {
    const double* const from = in_shared(line, first);
    __syncthreads();  // an earlier exchange may still be reading
#pragma unroll
    for (int i = 0; i < POINTS; ++i) to[padded(i * step)] = v[i].*Part;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < POINTS; ++i) v[i].*Part = from[padded(i * kGap)];
  }
};

// What `Tile::each` does with a value.
__device__ inline void load(Complex& value, const Complex* from) { value = load_from_l2(from); }
__device__ inline void load_once(Complex& value, const Complex* from) {
  value = load_streaming(from);
}
__device__ inline void store(Complex value, Complex* to) { *to = value; }
__device__ inline void store_for_good(Complex value, Complex* to) { store_streaming(to, value); }
