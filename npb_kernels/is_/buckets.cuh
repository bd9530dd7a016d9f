// How keys are dealt into buckets, and what the sort leaves for the count.
//
// A key's bits are, from the top: quarter, bucket, offset. So a bucket has one stripe of values in
// each quarter of the range. The keys' density is a cubic B-spline, whose four pieces add up to a
// constant: all buckets get the same load. Only speed depends on that.
//
// Constants (-D):
//   KEYS_LOG2, VALUES_LOG2  the numbers of keys and of values, as powers of two
//   BUCKETS, STRIPE         buckets, and the values that each has in a quarter
//   REMAINDER_BYTES         2 or 4
//   TILE                    keys that a block sorts at a time
//   COUNTERS                values that a block counts
#pragma once

#include "is_/problem.cuh"

constexpr int kQuarters = 4;
constexpr u32 kStripe = STRIPE;
constexpr u32 kQuarter = kStripe * BUCKETS;
constexpr int kTiles = kKeys / TILE;
static_assert(i64(kTiles) * TILE == kKeys && i64(kQuarter) * kQuarters >= kValues);

// One block counts a slice: a bucket, or a part of one whose values are too many for its counters.
constexpr int kParts = kQuarters * kStripe / COUNTERS;
constexpr int kSlices = BUCKETS * kParts;

// A key without its bucket's bits.
using Remainder = Select<REMAINDER_BYTES == 2, u16, u32>::Type;
static_assert(Remainder(kQuarters* kStripe - 1) == kQuarters * kStripe - 1);

__device__ inline u32 bucket_of(u32 key) { return key / kStripe % BUCKETS; }
__device__ inline u32 remainder_of(u32 key) {
  return (key / BUCKETS & ~(kStripe - 1)) | key % kStripe;
}

// A sorted tile is a run of remainders for each bucket, and is moved 16 bytes at a time.
constexpr int kPerVector = sizeof(uint4) / sizeof(Remainder);
constexpr int kTileVectors = ceil_div(TILE, kPerVector);

// Where each run begins in its tile, and where the last ends.
using RunStarts = u16[BUCKETS + 1];
static_assert(TILE < 1 << 16);

// For each quarter, how many of a sorting block's keys lie in it or above it.
using QuarterCounts = u64[kQuarters];

// Counting blocks take tickets, which go on rising: they also tell the iteration.
__device__ inline u32 iterations_done(u64 tickets) { return tickets / kSlices; }
