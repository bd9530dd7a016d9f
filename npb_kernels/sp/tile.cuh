// The whole lines that one block solves, how its threads share them, and where they lie on chip.
// A layer is the plane of the grid that a tile lies in.
#pragma once

#include "sp/pentadiagonal.cuh"

constexpr int kTilesPerLayer = ceil_div(kInner, LINES);

// Each half is on chip either in a form for the solver, or as a copy of a field's lines.
struct Workspace {
  double first[FIRST_DOUBLES];    // the systems' values
  double second[SECOND_DOUBLES];  // their bands
};

// The tile and, within it, the POINTS consecutive points of one line that a thread takes.
template <int Axis>
class Tile {
 public:
  // In a copy, doubles from a point to the next along its line, and across the lines.
  static constexpr int kAlong = Axis == 0 ? kComponents : LINES * kComponents;
  static constexpr int kAcross =
      Axis == 0 ? round_up(kInner * kComponents, kCacheLine) : kComponents;
  using Runs = typename Select<Axis == 0, Box<LINES, kInner * kComponents, THREADS, kAcross>,
                               Box<kInner, LINES * kComponents, THREADS>>::Type;
  static_assert(Runs::kDoubles <= FIRST_DOUBLES && Runs::kDoubles <= SECOND_DOUBLES);

  const int layer, first_line, lines;
  const int line, start;  // the thread's. The last of a line overlaps the one before

  __device__ Tile(int number, int layer)
      : layer(layer),
        first_line(1 + number * LINES),
        lines(kInner % LINES ? min(LINES, N - 1 - first_line) : LINES),
        line(Axis == 0 ? threadIdx.x / kPerLine : threadIdx.x % LINES),
        start(kEven ? first_owned() : min(first_owned(), kInner - POINTS)) {}

  __device__ bool has_points() const {
    return (kEven || first_owned() < kInner) && (kInner % LINES == 0 || line < lines);
  }
  __device__ bool owns(int i) const { return kEven || start + i >= first_owned(); }

  // Of the thread's i-th point, in a copy.
  __device__ int place(int i) const { return line * kAcross + (start + i) * kAlong; }

  // Of the tile's first point, in a field.
  __device__ Index origin() const {
    return Axis == 0   ? offset_of(1, first_line, layer)
           : Axis == 1 ? offset_of(first_line, 1, layer)
                       : offset_of(first_line, layer, 1);
  }

  __device__ Runs runs() const {
    return {int(threadIdx.x), Axis == 2 ? kPlaneStride : kRowStride, 0, Axis == 0 ? lines : kInner,
            (Axis == 0 ? kInner : lines) * kComponents};
  }

  template <bool Streaming = false>
  __device__ void fetch(double* copy, const double* field) const {
    if (ON_CHIP)
      runs().template fetch<Streaming>(copy, field + origin());
    else
      runs().load(copy, field + origin());
  }

  template <bool Streaming = false>
  __device__ void store(double* field, const double* copy) const {
    runs().template store<Streaming>(field + origin(), copy);
  }

  // Asks L2 for a later layer. Its tiles share out its rows, since memory gives whole rows faster
  // than a tile's pieces.
  __device__ void prefetch(int later, const double* field) const {
    const int rank = THREADS - 1 - threadIdx.x, row = first_line + rank;
    if (!PREFETCH_LAYERS || rank >= LINES || !is_interior(row) || !is_interior(later)) return;
    prefetch_span(field + (Axis == 2 ? offset_of(1, later, row) : offset_of(1, row, later)),
                  round_up(kInner * int(sizeof(State)), 16));
  }

 private:
  static constexpr int kPerLine = THREADS / LINES;  // threads
  static constexpr bool kEven = kPerLine * POINTS == kInner;
  static_assert(POINTS <= kInner && kInner <= kPerLine * POINTS);

  static __device__ int first_owned() {
    return POINTS * (Axis == 0 ? threadIdx.x % kPerLine : threadIdx.x / LINES);
  }
};

// Until all the threads' fetches have arrived.
__device__ inline void await_fetches() {
  commit_copies();
  wait_for_copies();
  __syncthreads();
}
