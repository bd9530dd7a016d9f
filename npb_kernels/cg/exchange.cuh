// How the blocks of a cooperative launch pass vectors to each other, and add up a dot product.
//
// Every 64-bit word carries half a double and a tag that counts the launch's exchanges. A reader
// polls the data itself, so there is no flag and no fence: an exchange costs one trip to L2.
// Each exchange ends in a sum over all blocks, so no block gets more than one exchange ahead, and
// a place may be used again in the next exchange but one.
//
// Constants (-D):
//   SHARE_PLACES  that the sums use in turn
//   and those of layout.cuh
#pragma once

#include "cg/layout.cuh"
#include "include/reduce.cuh"

constexpr int kBlocks = GROUPS * PARTS;
static_assert(kBlocks <= THREADS, "a thread reads one block's share of a sum");

__device__ inline WordPair tagged(double value, u32 tag) {
  return {u64(tag) << 32 | u32(__double2loint(value)), u64(tag) << 32 | u32(__double2hiint(value))};
}

// Up to `Count` values that a thread receives: first[k Stride], while k Stride < end. The rest are
// 0.
template <int Count, int Stride>
class Inbox {
 public:
  __device__ Inbox(const WordPair* first, int end) : first_(first), end_(end) {}

  __device__ void read(u32 tag) {
#pragma unroll
    for (int k = 0; k < Count; ++k)
      words_[k] = k * Stride < end_ ? load_volatile(first_ + k * Stride) : tagged(0, tag);
  }

  __device__ u32 any_missing(u32 tag) const {
    u32 any = 0;
#pragma unroll
    for (int k = 0; k < Count; ++k) any |= missing(k, tag);
    return any;
  }

  __device__ void read_missing(u32 tag) {
#pragma unroll
    for (int k = 0; k < Count; ++k)
      if (missing(k, tag)) words_[k] = load_volatile(first_ + k * Stride);
  }

  __device__ double operator[](int k) const {
    return __hiloint2double(words_[k].second, words_[k].first);
  }

 private:
  __device__ u32 missing(int k, u32 tag) const {
    return (u32(words_[k].first >> 32) ^ tag) | (u32(words_[k].second >> 32) ^ tag);
  }

  const WordPair* first_;
  int end_;
  WordPair words_[Count];
};

// Every thread of every block takes part in each exchange: it sends what it has, and calls `sum`.
class Exchange {
 public:
  using Shares = WordPair[SHARE_PLACES][THREADS];

  // No place may start with the first tag that it is sent. NaNs do not, nor does what an earlier
  // launch left.
  __device__ explicit Exchange(Shares& shares) : shares_(shares) {}

  __device__ void send(WordPair& place, double value) const {
    store_volatile(&place, tagged(value, tag_));
  }

  // Adds up every thread's term, in a fixed order, and fills the inboxes.
  template <class... Inboxes>
  __device__ double sum(double term, Inboxes&... inboxes) {
    WordPair* const shares = shares_[tag_ % SHARE_PLACES];
    term = block_sum<0>(term);
    if (threadIdx.x == 0) send(shares[blockIdx.x], term);
    let_other_blocks_run();

    const int block = THREADS - 1 - threadIdx.x;  // the first threads have more to receive
    Inbox<1, 1> share(shares + block, block < kBlocks);
    share.read(tag_), (inboxes.read(tag_), ...);
    while (__ballot_sync(kAllLanes, (share.any_missing(tag_) | ... | inboxes.any_missing(tag_))))
      share.read_missing(tag_), (inboxes.read_missing(tag_), ...);
    ++tag_;
    return block_sum<1>(share[0]);
  }

 private:
  // The two turns alternate, so each one's barrier protects the other's array.
  template <int Turn>
  __device__ static double block_sum(double term) {
    alignas(16) __shared__ double of_warp[THREADS / kWarpSize];
    term = warp_reduce(term);
    if (threadIdx.x % kWarpSize == 0) of_warp[threadIdx.x / kWarpSize] = term;
    __syncthreads();
    double halves[2] = {of_warp[0], of_warp[1]};
    for (int warp = 2; warp < THREADS / kWarpSize; ++warp) halves[warp % 2] += of_warp[warp];
    return halves[0] + halves[1];
  }

  __device__ static void let_other_blocks_run() {
#ifdef EMULATED
    emulator::suspend(emulator::State::at_grid_barrier);
#endif
  }

  Shares& shares_;
  u32 tag_ = 0;
};
