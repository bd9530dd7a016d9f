// How a tile hands the flows over its edge to the next tile, while both are running.
//
// Every 64-bit word carries half a double and the address of the tile it is meant for. The reader
// polls the data itself, so there is no flag and no fence: a hand-over costs one trip to L2.
// A line of the grid has one letterbox, which the tiles along it use in turn, so the mail stays in
// L2.
#pragma once

#include "cfd/gas.cuh"

constexpr i64 kLetterboxes = 2 * (2LL * N) * N * kComponents;
static_assert(kLetterboxes == LETTERBOXES && kLetterboxes < 1LL << 31);

// The letterboxes of one column of points, into which a flow crosses along x or y.
template <int Direction>
class Letterbox {
 public:
  // `across` is the column's coordinate on that axis, and `along` the other one.
  __device__ Letterbox(WordPair* mail, int axis, int across, int along, bool exists, int plane)
      : words_(mail + (axis * 2 * N + plane - across) * kPlaneWords + along),
        address_(2 * across + (Direction > 0)),
        z_(exists && is_interior(across) && is_interior(along) ? plane - across - along : kNever) {}

  __device__ void advance(int planes) {
    words_ += Direction * planes * kPlaneWords;
    z_ += Direction * planes;
  }

  __device__ void send(const State& flow) const {
    if (!is_interior(z_)) return;
    const u64 to = u64(address_) << 32;
    for (int i = 0; i < kComponents; ++i)
      store_volatile(words_ + i * N,
                     {to | u32(__double2loint(flow[i])), to | u32(__double2hiint(flow[i]))});
  }

  // Starts the read that `receive` will need.
  __device__ void look() {
    if (!is_interior(z_)) return;
    for (int i = 0; i < kComponents; ++i) letter_[i] = load_volatile(words_ + i * N);
  }

  // Leaves `flow` alone where there is no point to flow into, or only the boundary to flow from.
  __device__ void receive(State& flow) {
    if (!is_interior(z_)) return;
    while (!delivered()) look();
    for (int i = 0; i < kComponents; ++i)
      flow[i] = __hiloint2double(letter_[i].second, letter_[i].first);
  }

 private:
  static constexpr int kPlaneWords = N * kComponents, kNever = 1 << 30;

  WordPair* words_;
  const u32 address_;  // the two sweeps alternate, so an old letter is never taken for a new one
  int z_;
  WordPair letter_[kComponents] = {};

  __device__ bool delivered() const {
    u32 difference = 0;
    for (const WordPair& words : letter_)
      difference |= (words.first >> 32 ^ address_) | (words.second >> 32 ^ address_);
    return difference == 0;
  }
};
