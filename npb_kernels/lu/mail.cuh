// How a tile hands the flows over its edge to the next tile, while both are running.
//
// Every 64-bit word carries half a double and the address of the tile it is meant for. The reader
// polls the data itself, so there is no flag and no fence: a hand-over costs one trip to L2.
// A line of the grid has one letterbox, which the tiles along it use in turn, so the mail stays in
// L2.
#pragma once

#include "cfd/grid.cuh"

constexpr i64 kLetterboxes = 2 * (2LL * N) * N * kComponents;
static_assert(kLetterboxes == LETTERBOXES && kLetterboxes < 1LL << 31);

// One component of one cell on a tile's edge, through the planes of a sweep. `Axis` is the axis
// that the flow crosses the edge along.
template <int Axis, int Direction>
class Edge {
 public:
  // The flow is into the points at `across` on that axis and `along` on the other one of x and y.
  __device__ Edge(WordPair* mail, int across, int along, int component, bool exists)
      : letterboxes_(mail + (Axis * 2 * N * N + along) * kComponents + component),
        across_(across),
        along_(along),
        exists_(exists && is_interior(across) && is_interior(along)) {}

  __device__ void send(int plane, double flow) const {
    if (!is_open(plane)) return;
    const u64 to = u64(address()) << 32;
    store_volatile(letterbox(plane),
                   {to | u32(__double2loint(flow)), to | u32(__double2hiint(flow))});
  }

  // Starts the read that `receive` will need.
  __device__ void look(int plane) {
    if (is_open(plane)) letter_ = load_volatile(letterbox(plane));
  }

  // Nothing flows in from the boundary.
  __device__ double receive(int plane) {
    if (!is_open(plane)) return 0;
    while (letter_.first >> 32 != address() || letter_.second >> 32 != address()) look(plane);
    return __hiloint2double(letter_.second, letter_.first);
  }

 private:
  WordPair* const letterboxes_;
  const int across_, along_;
  const bool exists_;
  WordPair letter_ = {};

  // The two sweeps alternate, so a letter left by the last one is never taken for a new one.
  __device__ u32 address() const { return 2 * across_ + (Direction > 0); }
  __device__ bool is_open(int plane) const {
    return exists_ && is_interior(plane - across_ - along_);
  }
  __device__ WordPair* letterbox(int plane) const {
    return letterboxes_ + (plane - across_) * N * kComponents;
  }
};
