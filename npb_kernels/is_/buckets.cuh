// How keys are dealt into buckets, and what the sort leaves for the count.
//
// A key's bits are, from the top: quarter, bucket, offset. So a bucket has one stripe of values in
// each quarter of the range. The keys' density is a cubic B-spline, whose four pieces add up to a
// constant: all buckets get the same load. Only speed depends on that.
#pragma once

#include "is_/problem.cuh"

constexpr int kQuarters = 4;
constexpr u32 kStripe = STRIPE;
constexpr u32 kQuarter = kStripe * BUCKETS;
constexpr int kTiles = kKeys / TILE;
constexpr int kParts = kQuarters * kStripe / COUNTERS;  // blocks that share a bucket's values
constexpr int kSlices = BUCKETS * kParts;
static_assert(i64(kTiles) * TILE == kKeys && i64(kQuarter) * kQuarters >= kValues);

// A key without its bucket's bits.
using Remainder = Select<(kQuarters * kStripe <= 1 << 16), u16, u32>::Type;

__device__ inline u32 bucket_of(u32 key) { return key / kStripe % BUCKETS; }
__device__ inline u32 remainder_of(u32 key) {
  return (key / BUCKETS & ~(kStripe - 1)) | key % kStripe;
}

// Where each bucket's run begins in a sorted tile, and where the last ends.
using RunStarts = u16[BUCKETS + 1];
static_assert(TILE < 1 << 16);

constexpr Rank kPending = ~Rank(0);
static_assert(kPending > kKeys);
