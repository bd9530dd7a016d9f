// The halo exchange: how a tile hands the flows over its edge to the next, while both are running.
//
// Every 64-bit word carries half a double and a tag that names the tile it is meant for. The reader
// polls the data itself, so there is no flag and no fence: an exchange costs one trip to L2. A line
// of the grid has one slot, which the tiles along it use in turn, so the slots stay in L2.
#pragma once

#include "lu/tile.cuh"

constexpr int kPlaneSlots = N * kComponents;
constexpr i64 kHaloSlots = 2 * (2LL * N) * kPlaneSlots;
static_assert(kHaloSlots == HALO_SLOTS && kHaloSlots < 1LL << 31);

// A lane's share of the flows that enter a tile, or leave it, in every MOVERS-th step.
template <int Direction, bool Leaving>
class HaloExchange {
 public:
  __device__ HaloExchange(const Tile<Direction>& tile, int first_step, int lane, WordPair* slots) {
    const int plane = tile.plane(first_step + Leaving);
#pragma unroll
    for (int i = 0; i < kShare; ++i) {
      const int cell = (lane + i * kWarpSize) / kComponents;
      const int component = (lane + i * kWarpSize) % kComponents;
      const int axis = cell >= TILE_Y, rank = cell - axis * TILE_Y;
      // The column that the flow goes into. Nothing flows from the boundary, or to it.
      const int across = tile.coordinate(axis, Leaving ? tile.size(axis) : 0);
      const int along = tile.coordinate(1 - axis, rank);
      const bool exists =
          rank < tile.size(1 - axis) && is_interior(across) && is_interior(across - Direction);
      const int line = (axis * 2 * N + plane - across) * N + along;
      Value& value = values_[i];
      value.slot = slots + line * kComponents + component;
      value.tag = 2 * across + (Direction > 0);
      value.z = exists ? plane - across - along : kNever;
      value.index = cell < TILE_X + TILE_Y ? Halo::index(axis, rank, Leaving) + component : kSpare;
    }
  }

  __device__ void send(const Halo& halo) const {
    double flows[kShare];
    for (int i = 0; i < kShare; ++i) flows[i] = halo.values[values_[i].index];
    for (int i = 0; i < kShare; ++i)
      if (is_interior(values_[i].z)) store_volatile(values_[i].slot, tagged(i, flows[i]));
  }

  // Waits for the tiles upstream. Where there is no flow, it gives zero.
  __device__ void receive(Halo& halo) const {
    WordPair words[kShare];
    for (int i = 0; i < kShare; ++i) words[i] = tagged(i, 0);
    for (u32 wrong_tags = 1; wrong_tags;) {
      for (int i = 0; i < kShare; ++i)
        if (is_interior(values_[i].z)) words[i] = load_volatile(values_[i].slot);
      wrong_tags = 0;
      for (int i = 0; i < kShare; ++i)
        wrong_tags |=
            (words[i].first >> 32 ^ values_[i].tag) | (words[i].second >> 32 ^ values_[i].tag);
    }
    for (int i = 0; i < kShare; ++i)
      if (values_[i].index != kSpare)
        halo.values[values_[i].index] = __hiloint2double(words[i].second, words[i].first);
  }

  __device__ void advance() {
    for (Value& value : values_) {
      value.slot += Direction * MOVERS * kPlaneSlots;
      value.z += Direction * MOVERS;
    }
  }

 private:
  static constexpr int kShare = ceil_div((TILE_X + TILE_Y) * kComponents, kWarpSize);
  static constexpr int kNever = 1 << 30;
  static constexpr int kSpare = kComponents;  // padding, for the lanes that are left over

  // One component of the flow into one column.
  struct Value {
    WordPair* slot;
    u32 tag;  // the two sweeps alternate, so an old value is never taken for a new one
    int z;
    int index;  // in a `Halo`
  } values_[kShare];

  __device__ WordPair tagged(int i, double flow) const {
    const u64 tag = u64(values_[i].tag) << 32;
    return {tag | u32(__double2loint(flow)), tag | u32(__double2hiint(flow))};
  }
};
