// Set-up: sums the outer products into the layout of layout.cuh (NPB's makea).
// Rows are merged twice, to measure and then to store them, so no second copy of the matrix exists.
//
// Constants (-D):
//   NA, NONZER  NPB's parameters
//   and those of layout.cuh

#include "cg/layout.cuh"

constexpr int kSlots = NONZER + 2;  // of one vector
constexpr int kEnd = 0x7fffffff;
static_assert(i64(NA) * kSlots < 1LL << 31, "slots are numbered in 32 bits");
static_assert(WIDTH <= 1 << 16, "a segment's columns are 16-bit");

// The part of a row that lies in one cell.
union Segment {
  struct {
    u32 entries;  // with the zeros that bridge its own gaps
    u16 first_column, last_column;
  } measured;
  struct {
    u32 entry, position;  // in the cell: the entries before it, and the last one's position
  } placed;
};

// How far a row's merge has come through one of its vectors.
struct Cursor {
  int slot, index;
};

__device__ inline i64 segment_of(int row, int across) { return i64(row) * kCellsAcross + across; }
__device__ inline u32 bridges(u32 gap) { return gap ? (gap - 1) / kMaxGap : 0; }

// Calls term(member, slot) for each product that adds to a column of the row, in NPB's order, and
// then entry(column). Columns rise.
template <class Term, class Entry>
__device__ inline void merge_row(int row, const int* indices, const int* members,
                                 const int* member_starts, Cursor* cursors, Term term,
                                 Entry entry) {
  const int first = member_starts[row], end = member_starts[row + 1];
  int column = kEnd;
  for (int m = first; m < end; ++m) {
    const int slot = members[m] / kSlots * kSlots;
    cursors[m] = {slot, indices[slot]};
    column = min(column, indices[slot]);
  }
  while (column != kEnd) {
    int next = kEnd;
    for (int m = first; m < end; ++m) {
      Cursor cursor = cursors[m];
      if (cursor.index == column) {
        term(members[m], cursor.slot);
        cursors[m] = cursor = {cursor.slot + 1, indices[cursor.slot + 1]};
      }
      next = min(next, cursor.index);
    }
    entry(column);
    column = next;
  }
}

__global__ void clear(u32* words, i64 count) {
  const i64 stride = i64(gridDim.x) * blockDim.x;
  for (i64 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride) words[i] = 0;
}

// A thread to a row.
__global__ void measure_rows(int first_row, const int* indices, const int* members,
                             const int* member_starts, Cursor* cursors, Segment* segments,
                             u64* nnz) {
  const int row = first_row + blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= NA) return;
  u64 count = 0;
  const auto entry = [&](int column) {
    auto& segment = segments[segment_of(row, column / WIDTH)].measured;
    column %= WIDTH;
    if (segment.entries == 0) segment.first_column = segment.last_column = column;
    segment.entries += 1 + bridges(column - segment.last_column);
    segment.last_column = column;
    ++count;
  };
  merge_row(row, indices, members, member_starts, cursors, [](int, int) {}, entry);
  atomicAdd(nnz, count);
}

// A thread to a cell.
__global__ void place_segments(Segment* segments, Cell* cells) {
  const int cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= kCells) return;
  const int first_row = cell / kCellsAcross * ROWS;
  u32 entry = 0, position = 0;
  for (int row = 0; row < min(ROWS, NA - first_row); ++row) {
    Segment& segment = segments[segment_of(first_row + row, cell % kCellsAcross)];
    const auto measured = segment.measured;
    segment.placed = {entry, position};
    if (measured.entries == 0) continue;
    entry += bridges(row * WIDTH + measured.first_column - position) + measured.entries;
    position = row * WIDTH + measured.last_column;
  }
  cells[cell].packets = ceil_div<u32>(entry, kPacketEntries);
}

// One thread.
__global__ void place_cells(Cell* cells) {
  u32 bundle = 0;
  for (int cell = 0; cell < kCells; ++cell) {
    cells[cell].first_bundle = bundle;
    bundle += ceil_div(cells[cell].packets, kWarpSize);
  }
}

// Appends an entry to its cell. `starts` are the positions that the cell's threads begin from.
__device__ inline void append(Cell cell, Segment& segment, u32 gap, double value, Bundle* bundles,
                              u32* starts) {
  const int packet = segment.placed.entry / kPacketEntries;
  const int k = segment.placed.entry % kPacketEntries;

  // The first threads take one packet more than the rest.
  const int run = cell.packets / THREADS, longer_runs = cell.packets % THREADS;
  const int thread =
      packet < longer_runs * (run + 1) ? packet / (run + 1) : (packet - longer_runs) / run;
  const int turn = packet - thread * run - min(thread, longer_runs);
  if (turn == 0 && k == 0) starts[thread] = segment.placed.position;

  Bundle& bundle = bundles[cell.first_bundle + (turn * THREADS + thread) / kWarpSize];
  const int lane = thread % kWarpSize, word = k * GAP_BITS / 32;
  double2& pair = bundle.values[k / 2][lane];
  (k % 2 ? pair.y : pair.x) = value;
  const u64 bits = u64(gap) << k * GAP_BITS % 32;  // other rows may share its words
  atomicAdd(&bundle.gaps[word][lane], u32(bits));
  if (bits >> 32) atomicAdd(&bundle.gaps[word + 1][lane], u32(bits >> 32));

  segment.placed = {segment.placed.entry + 1, segment.placed.position + gap};
}

// A thread to a row. `diagonal` is rcond - shift.
__global__ void store_rows(int first_row, const int* indices, const int* members,
                           const int* member_starts, Cursor* cursors, Segment* segments,
                           const double* elements, const double* weights, double diagonal,
                           const Cell* cells, Bundle* bundles, u32* starts) {
  const int row = first_row + blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= NA) return;
  double value = 0;
  const auto term = [&](int member, int slot) {
    value += weights[member / kSlots] * elements[member] * elements[slot];
  };
  const auto entry = [&](int column) {
    const int cell = row / ROWS * kCellsAcross + column / WIDTH;
    Segment& segment = segments[segment_of(row, column / WIDTH)];
    u32* cell_starts = starts + i64(cell) * THREADS;
    u32 gap = row % ROWS * WIDTH + column % WIDTH - segment.placed.position;
    for (; gap > kMaxGap; gap -= kMaxGap)
      append(cells[cell], segment, kMaxGap, 0, bundles, cell_starts);
    append(cells[cell], segment, gap, column == row ? value + diagonal : value, bundles,
           cell_starts);
    value = 0;
  };
  merge_row(row, indices, members, member_starts, cursors, term, entry);
}
