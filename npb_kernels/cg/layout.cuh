// How the matrix is stored.
//
// It is cut into cells of ROWS x WIDTH, so that a cell's slices of both vectors fit shared memory.
// A cell lists its entries row by row, each as a value and the gap from the previous entry's
// position, row * WIDTH + column. Zeros bridge the rare gap that is too long for GAP_BITS.
// Eight entries make a packet, and each of a block's threads gets an equal run of packets,
// wherever rows begin and end. So no row is padded and no thread waits for a longer row.
//
// Constants (-D):
//   GROUPS, ROWS  groups of rows, and the rows in each
//   PARTS, TILES  blocks that share a group's width, and the cells that each takes in turn
//   WIDTH         columns in a cell
//   THREADS       in a block of the product
//   GAP_BITS      of an entry's gap
//   BUNDLES       an upper bound on their number
#pragma once

#include "include/types.cuh"

constexpr int kPacketEntries = 8;
constexpr int kGapWords = kPacketEntries * GAP_BITS / 32;
constexpr u32 kMaxGap = (1ULL << GAP_BITS) - 1;
static_assert(GAP_BITS % 4 == 0 && GAP_BITS <= 32);
static_assert(i64(ROWS) * WIDTH < 1LL << 31, "positions in a cell are 32-bit");

// A block multiplies TILES cells that lie side by side; PARTS blocks span the matrix's width.
constexpr int kCellsAcross = PARTS * TILES;
constexpr int kCells = GROUPS * kCellsAcross;
static_assert(BUNDLES < 1LL << 32, "bundles are numbered in 32 bits");

// A packet for each lane of a warp, interleaved so that every load is coalesced.
struct Bundle {
  double2 values[kPacketEntries / 2][kWarpSize];
  u32 gaps[kGapWords][kWarpSize];
};

// Its packets are stored in the order of reading: each thread's first, then each one's second...
struct alignas(8) Cell {
  u32 first_bundle;
  int packets;
};
