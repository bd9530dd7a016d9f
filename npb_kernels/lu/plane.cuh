// How a warp copies a tile's part of a plane to and from shared memory.
#pragma once

#include "include/opaque.cuh"
#include "lu/tile.cuh"

// A lane's share of the tile and `Margin` cells around it: 16-byte pieces of a few rows, and only
// those within `Margin` of the interior. The other cells of a skewed plane belong to steps far
// away. Half a piece may lie on the boundary, which is stored as it was fetched. On chip, rows lie
// `Pitch` doubles apart.
template <int Pitch, int Margin = 0>
class PlaneCopy {
 public:
  template <int Direction>
  __device__ PlaneCopy(const Tile<Direction>& tile, int plane, int lane) {
    const int row = lane / kRowLanes - Margin, first = 2 * (lane % kRowLanes) - kBefore;
    const int y = tile.front + row, z = plane - tile.left - y;  // of the row's first cell
    begin_ = (z - kInner - Margin) * kComponents - first;
    end_ = (z + Margin) * kComponents - first;
    row_begin_ = -Margin * kComponents - first;
    row_end_ = (tile.width() + Margin) * kComponents - first;
    first_row_ = -y;
    end_row_ = min(tile.front + tile.depth() + Margin, N) - y;
    on_chip_ = row * Pitch + first;
    in_field_ = offset_in_plane(tile.left, y, u32(plane + 8 * kStages * N) % N) + first;
  }

  // Asks L2 for the rows, with a lane to each cache line.
  __device__ void prefetch(const double* field) const {
    const int line = threadIdx.x % kRowLanes, at = line * (kCacheLine - 2);
#pragma unroll
    for (int row = 0; row < kRows; row += kRowsAtOnce) {
      const int skew = row * kComponents;
      const bool needed = begin_ - skew < at + kCacheLine && at < min(end_ - skew, row_end_);
      if (needed && has_row(row) && line * kCacheLine < kDoubles)
        prefetch_line(field + in_field_ + row * kRowStride + at);
    }
  }

  // Joins the thread's open group of asynchronous copies.
  __device__ void fetch(double* copy, const double* field) const {
#pragma unroll
    for (int row = 0; row < kRows; row += kRowsAtOnce) {
      const u32 needed = needed_in(row);
      double* const to = copy + on_chip_ + row * Pitch;
      const double* const from = field + opaque(in_field_ + row * kRowStride);
#pragma unroll
      for (int i = 0; i < kPieces; ++i)
        copy_async_if(needed >> i & 1, to + i * kStride, from + i * kStride);
    }
  }

  __device__ void store(double* field, const double* copy) const {
    double2 pieces[kRows / kRowsAtOnce][kPieces];
#pragma unroll
    for (int row = 0; row < kRows; row += kRowsAtOnce)
#pragma unroll
      for (int i = 0; i < kPieces; ++i)
        pieces[row / kRowsAtOnce][i] =
            reinterpret_cast<const double2*>(copy + on_chip_ + row * Pitch)[i * kRowLanes];
#pragma unroll
    for (int row = 0; row < kRows; row += kRowsAtOnce) {
      const u32 needed = needed_in(row);
      double2* const to = reinterpret_cast<double2*>(field + in_field_ + row * kRowStride);
#pragma unroll
      for (int i = 0; i < kPieces; ++i)
        if (needed >> i & 1)
          store_piece<kStreaming>(to + i * kRowLanes, pieces[row / kRowsAtOnce][i]);
    }
  }

 private:
  static constexpr bool kStreaming = PREFETCHES;  // L2 needs its room for the planes to come
  static constexpr int kRowLanes = TILE_X / 2, kStride = 2 * kRowLanes;
  static constexpr int kRows = TILE_Y + 2 * Margin, kRowsAtOnce = kWarpSize / kRowLanes;
  static constexpr int kBefore = Margin ? kLead : 0;
  static constexpr int kDoubles = kTileRow + 2 * kBefore;  // in a row
  static constexpr int kPieces = kDoubles / kStride;
  static_assert(kWarpSize % kRowLanes == 0 && TILE_Y % kRowsAtOnce == 0);

  int begin_, end_;          // what is needed of z, in doubles from the lane's first piece
  int row_begin_, row_end_;  // and of x
  int first_row_, end_row_;  // from the lane's first row
  int on_chip_;
  Index in_field_;

  __device__ bool has_row(int row) const {
    return (!Margin || first_row_ <= row) && row < end_row_;
  }

  // A bit for each of the lane's pieces of a row.
  __device__ u32 needed_in(int row) const {
    const auto before = [](int doubles) {
      return (1u << u32(min(max(doubles + kStride - 1, 0), kDoubles)) / kStride) - 1;
    };
    const int skew = row * kComponents;
    const u32 within = before(min(end_ - skew, row_end_));
    const u32 skipped = before(max(begin_ - skew, row_begin_) - 1);
    return opaque(int(has_row(row) ? within & ~skipped : 0));
  }
};
