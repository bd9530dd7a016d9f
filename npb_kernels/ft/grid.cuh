// The grid, and where its points lie in the two arrays.
//
// Every layout only permutes the bits of x, y and z. Places therefore add: a kernel works out one
// for each thread, and the offsets of that thread's other points are constants.
//
// Constants (-D):
//   NX, NY, NZ  points along each axis
//   BANDS       in a plane; 1 if y is not shared between the passes
//   ABREAST     columns that the spectrum interleaves
#pragma once

#include "ft/complex.cuh"
#include "include/types.cuh"

constexpr i64 kGridPoints = i64(NX) * NY * NZ;
constexpr int kLongestAxis = NX > NY&& NX > NZ ? NX : NY > NZ ? NY : NZ;

using Index = IndexFor<kGridPoints>;
static_assert(Index(kGridPoints) == kGridPoints);

// The transform along y may be shared between the two passes. A column is then BANDS lines along z,
// kBandRows apart in y, and a band is every BANDSth row of a plane.
constexpr int kBandRows = NY / BANDS, kColumnPoints = BANDS * NZ;

struct Field {
  __device__ static Index at(u32 x, u32 y, u32 z) { return x + NX * (y + NY * Index(z)); }
};

// ABREAST columns at a time, each group in the order in which the first pass reads it.
struct Spectrum {
  __device__ static Index at(u32 x, u32 y, u32 z) {
    const u32 column = x + NX * (y % kBandRows), point = z + NZ * (y / kBandRows);
    return column % ABREAST + ABREAST * (point + kColumnPoints * Index(column / ABREAST));
  }
};
