// The column of the grid that one block sweeps, and what the block keeps of it on chip.
#pragma once

#include "cfd/stencil.cuh"
#include "include/turns.cuh"

constexpr int kCells = TILE_X * TILE_Y;
constexpr int kTilesX = ceil_div(kInner, TILE_X), kTilesY = ceil_div(kInner, TILE_Y);

// The lower sweep may compute the residual as it goes, from a window around its tile.
constexpr int kMargin = WITH_RESIDUAL ? kReach : 0;
constexpr int kLead = WITH_RESIDUAL ? kCacheLine : 0;  // doubles before a row of the tile
constexpr int kTileRow = TILE_X * kComponents, kWindowRow = kTileRow + 2 * kLead;

template <int Direction>
struct Tile {
  static constexpr int kAhead = Direction > 0 ? kMargin : 0;  // planes by which u is read early

  int left, front;  // its first x and y
  int first_plane, steps;

  // Tickets go by diagonals, so a tile waits only for tiles that are running or done.
  __device__ explicit Tile(int ticket) {
    constexpr int kSlope = TILE_X / TILE_Y;  // so that a diagonal's tiles start at about one time
    int diagonal = 0;
    const auto first = [](int d) { return ceil_div(max(0, d - kTilesY + 1), kSlope); };
    const auto length = [&](int d) { return min(d / kSlope, kTilesX - 1) - first(d) + 1; };
    for (; ticket >= length(diagonal); ++diagonal) ticket -= length(diagonal);
    const int column = first(diagonal) + ticket;
    left = 1 + TILE_X * in_order(column, kTilesX);
    front = 1 + TILE_Y * in_order(diagonal - kSlope * column, kTilesY);
    steps = width() + depth() + kInner - 2;
    // The residual takes planes before the first point, and each mover has as many turns.
    first_plane = left + front + 1 + in_order(0, steps) - 2 * kAhead;
    steps = round_up(steps + 2 * kAhead, MOVERS);
  }

  // From a rank, which counts in the sweep's direction, to a position.
  static __device__ int in_order(int rank, int count) {
    return Direction > 0 ? rank : count - 1 - rank;
  }
  __device__ int width() const { return min(TILE_X, N - 1 - left); }
  __device__ int depth() const { return min(TILE_Y, N - 1 - front); }
  __device__ int size(int axis) const { return axis == 0 ? width() : depth(); }

  // The x (axis 0) or y of the cells with a given rank.
  __device__ int coordinate(int axis, int rank) const {
    return (axis == 0 ? left : front) + in_order(rank, size(axis));
  }
  __device__ int plane(int step) const { return first_plane + Direction * step; }
};

// The flows into each cell from inside the tile, by rank.
struct Flows {
  State x[kCells], y[kCells];
};

// The flows into a tile, or out of it. Each lies in the banks that it would have in `Flows`, so
// that the cells at the edge add no bank conflict.
struct Halo {
  static constexpr int kAllBanks = 16;  // doubles
  static constexpr int kAlongY = round_up((TILE_Y + 1) * TILE_X, kAllBanks);
  static_assert(TILE_X % (kAllBanks / 2) == 0);

  double values[kAlongY + round_up(TILE_X * kComponents, kAllBanks)];

  // `rank` is the cell's place along the edge.
  static __device__ int index(int axis, int rank, bool leaving) {
    return axis == 0 ? (rank + leaving) * TILE_X : kAlongY + rank * kComponents;
  }
};

// What one step reads and writes.
struct Stage {
  double window[kWindowRow * (TILE_Y + 2 * kMargin)], work[kCells * kComponents];
  Halo entering, leaving;

  __device__ double* u() { return window + kMargin * kWindowRow + kLead; }
};

// Each mover has FETCHES planes on their way. Of the other two, one is relaxed and one read ahead.
constexpr int kStages = MOVERS * FETCHES + 2;

struct Shared {
  Stage stages[kStages];        // a ring
  Flows flows[2];               // into the even and the odd steps
  Turns<kCells, MOVERS> turns;  // of the relaxing warps with each mover
  alignas(16) int ticket;

  __device__ Stage& stage(int step) { return stages[u32(step + kStages) % kStages]; }
};
static_assert(sizeof(Shared) == SHARED_BYTES);
