// How a warp copies a tile's part of a plane to and from shared memory.
#pragma once

#include "lu/tile.cuh"

// A lane's share: 16-byte pieces of one row, and only those that hold an interior point. The other
// cells of a skewed plane belong to steps far away. Half a piece may lie on the boundary, which is
// stored as it was fetched.
template <int Direction>
class PlaneCopy {
 public:
  __device__ PlaneCopy(const Tile<Direction>& tile, int step, int lane) {
    const int row = lane / kRowLanes, first = 2 * (lane % kRowLanes);
    const int z = tile.plane(step) - tile.left - (tile.front + row);  // of the row's first cell
    const int width = row < tile.depth() ? tile.width() : 0;
    begin_ = (z - kInner) * kComponents - first;
    end_ = min(z, width) * kComponents - first;
    on_chip_ = row * TILE_X * kComponents + first;
    const int plane = u32(tile.plane(step) + kStages * N) % N;  // may be past the grid's ends
    in_field_ = offset_in_plane(tile.left, tile.front + row, plane) + first;
  }

  // Joins the thread's open group of asynchronous copies.
  __device__ void fetch(double* copy, const double* field) const {
    copy += on_chip_;
    field += in_field_;
#pragma unroll
    for (int i = 0; i < kPieces; ++i)
      copy_async_if(is_needed(i), copy + i * kStride, field + i * kStride);
  }

  __device__ void store(double* field, const double* copy) const {
    const double2* from = reinterpret_cast<const double2*>(copy + on_chip_);
    double2* to = reinterpret_cast<double2*>(field + in_field_);
    double2 pieces[kPieces];
#pragma unroll
    for (int i = 0; i < kPieces; ++i) pieces[i] = from[i * kRowLanes];
#pragma unroll
    for (int i = 0; i < kPieces; ++i)
      if (is_needed(i)) to[i * kRowLanes] = pieces[i];
  }

 private:
  static constexpr int kRowLanes = kWarpSize / TILE_Y, kStride = 2 * kRowLanes;
  static constexpr int kPieces = TILE_X * kComponents / kStride;
  static_assert(kRowLanes * TILE_Y == kWarpSize && kPieces * kStride == TILE_X * kComponents);

  int begin_, end_;  // the row's interior, in doubles from the lane's first piece
  int on_chip_;
  Index in_field_;

  __device__ bool is_needed(int piece) const {
    return begin_ <= piece * kStride + 1 && piece * kStride < end_;
  }
};
