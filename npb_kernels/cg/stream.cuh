// Reads a block's cells, which lie end to end in memory.
//
// Constants (-D):
//   CACHED_BUNDLES  how many of each block's bundles are to stay in L2
//   and those of layout.cuh
#pragma once

#include "cg/layout.cuh"
#include "include/intrinsics.cuh"

struct Packet {
  double2 values[kPacketEntries / 2];
  u32 gaps[kGapWords];

  __device__ double value(int k) const { return k % 2 ? values[k / 2].y : values[k / 2].x; }
  __device__ u32 gap(int k) const {
    const int word = k * GAP_BITS / 32, shift = k * GAP_BITS % 32;
    u32 bits = gaps[word] >> shift;
    if (shift + GAP_BITS > 32) bits |= gaps[word + 1] << (32 - shift);
    return bits & kMaxGap;
  }
};

class Stream {
 public:
  __device__ Stream(const Bundle* bundles, Cell last)
      : bundles(bundles), end(last.first_bundle + ceil_div(last.packets, kWarpSize)) {}

  // Loads are marked to leave L2 first, so that the unmarked ones stay from one product to the
  // next. Those are the last: a block that has fallen behind then catches up at L2's speed.
  __device__ Packet load(Cell cell, int packet) const {
    const u32 bundle = cell.first_bundle + packet / kWarpSize;
    return end - bundle <= CACHED_BUNDLES ? read<true>(bundles[bundle])
                                          : read<false>(bundles[bundle]);
  }

  // Asks for the bundles that follow the threads' first packets: about 2 us of the memory's time.
  __device__ void prefetch(Cell cell) const {
    constexpr int kBundles = 24;
    const u32 bundle = cell.first_bundle + THREADS / kWarpSize + threadIdx.x;
    if (threadIdx.x < kBundles && bundle < end) prefetch_span(bundles + bundle, sizeof(Bundle));
  }

 private:
  template <bool Cached, class T>
  __device__ static T read(const T* address) {
    return Cached ? __ldg(address) : load_streaming(address);
  }

  template <bool Cached>
  __device__ static Packet read(const Bundle& bundle) {
    const int lane = threadIdx.x % kWarpSize;
    Packet packet;
    for (int i = 0; i < kGapWords; ++i) packet.gaps[i] = read<Cached>(&bundle.gaps[i][lane]);
    for (int i = 0; i < kPacketEntries / 2; ++i)
      packet.values[i] = read<Cached>(&bundle.values[i][lane]);
    return packet;
  }

  const Bundle* bundles;
  u32 end;
};
