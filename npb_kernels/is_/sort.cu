// The first half of a ranking: sorts each tile of keys by bucket in shared memory, and stores it as
// remainders. Global atomics, which a plain histogram spends its time on, are not needed.
//
// Constants (-D):
//   NITER                      NPB's number of iterations
//   SORT_BLOCKS, SORT_THREADS  the launch's shape
//   COPIES                     of each bucket's cursor
//   and those of buckets.cuh

#include "include/scan.cuh"
#include "is_/buckets.cuh"

constexpr int kLoads = ceil_div(TILE / 4, SORT_THREADS);  // of four keys, for each thread
constexpr int kOwnCursors = BUCKETS * COPIES / SORT_THREADS;

// A key's cursor and remainder are worked out once, if both fit in the key's own register.
constexpr bool kPacked = sizeof(Remainder) == 2 && BUCKETS * COPIES * sizeof(u32) <= 1 << 16;

// Cursors are found, and count, in bytes. That saves a shift for each key, twice.
struct Workspace {
  Vector<u32, kOwnCursors> cursors[SORT_THREADS];
  uint4 sorted[kTileVectors];
};

template <class T>
__device__ inline T& at_byte(void* base, u32 offset) {
  return *reinterpret_cast<T*>(static_cast<char*>(base) + offset);
}

__device__ inline u32 cursor_of(u32 key) {
  return (bucket_of(key) * COPIES + threadIdx.x % COPIES) * sizeof(u32);
}

__device__ inline u32 advance(Workspace& shared, u32 cursor) {
  return atomicAdd(&at_byte<u32>(shared.cursors, cursor), u32(sizeof(Remainder)));
}

__device__ inline bool has_keys() { return TILE / 4 >= SORT_THREADS || threadIdx.x < TILE / 4; }

// NPB changes two keys in each iteration. The thread that is going to load each one does that.
__device__ inline void change_keys(u32* keys, u32 iteration) {
  for (int i = 0; i < 2; ++i) {
    const u32 position = iteration + i * NITER;
    if (position / TILE % SORT_BLOCKS == blockIdx.x &&
        position % TILE / 4 % SORT_THREADS == threadIdx.x)
      keys[position] = i ? kValues - iteration : iteration;
  }
}

// A thread's share of a tile.
struct Keys {
  u32 held[kLoads][4];

  __device__ void load(const u32* keys, int tile, int i) {
    const uint4* from = reinterpret_cast<const uint4*>(keys + Index(tile) * TILE) + threadIdx.x;
    const uint4 four = load_from_l2(from + i * SORT_THREADS);
    held[i][0] = four.x, held[i][1] = four.y, held[i][2] = four.z, held[i][3] = four.w;
  }

  // Counts each key at its cursor. Returns how many reach quarter q, in bits 16 q and up.
  __device__ u64 tally(Workspace& shared) {
    u64 reaching = 0;
#pragma unroll
    for (int first = 0; first < kLoads; first += 4) {
      u32 quarters = 0;  // two bits for each of 16 keys
#pragma unroll
      for (int i = first; i < first + 4 && i < kLoads; ++i)
#pragma unroll
        for (u32& key : held[i]) {
          advance(shared, cursor_of(key));
          quarters = quarters * 4 + key / kQuarter;
          if (kPacked) key = pack_halves(cursor_of(key), remainder_of(key));
        }
      const u32 odd = quarters & 0x55555555, high = quarters >> 1 & 0x55555555;
      reaching +=
          u64(__popc(odd | high)) << 16 | u64(__popc(high)) << 32 | u64(__popc(odd & high)) << 48;
    }
    return reaching;
  }

  __device__ void scatter(Workspace& shared, int i) const {
    u32 places[4];
#pragma unroll
    for (int j = 0; j < 4; ++j)
      places[j] = advance(shared, kPacked ? held[i][j] >> 16 : cursor_of(held[i][j]));
#pragma unroll
    for (int j = 0; j < 4; ++j)
      at_byte<Remainder>(shared.sorted, places[j]) =
          kPacked ? held[i][j] : remainder_of(held[i][j]);
  }
};

// Turns each cursor's count into its first place. The same scan adds up the threads' `reaching`.
__device__ inline u64 place_cursors(Workspace& shared, u64 reaching, RunStarts& starts) {
  auto own = shared.cursors[threadIdx.x];
  u32 bytes = 0;
#pragma unroll
  for (const u32 count : own.at) bytes += count;
  const Prefix<u64> prefix = block_scan(reaching | bytes / sizeof(Remainder));
  u32 place = u16(prefix.before) * sizeof(Remainder);
#pragma unroll
  for (int i = 0; i < kOwnCursors; ++i) {
    const u32 count = own.at[i], cursor = threadIdx.x * kOwnCursors + i;
    if (cursor % COPIES == 0) starts[cursor / COPIES] = place / sizeof(Remainder);
    own.at[i] = place;
    place += count;
  }
  shared.cursors[threadIdx.x] = own;
  if (threadIdx.x == 0) starts[BUCKETS] = TILE;
  return prefix.total;
}

__global__ void __launch_bounds__(SORT_THREADS)
    sort_tiles(const u64* tickets, u32* keys, uint4* remainders, RunStarts* starts,
               QuarterCounts* quarter_counts) {
  Workspace& shared = *dynamic_shared<Workspace>();
  __shared__ QuarterCounts reaching;
  if (threadIdx.x < kQuarters) reaching[threadIdx.x] = 0;
  if (blockIdx.x <= 2 * NITER / TILE) change_keys(keys, iterations_done(*tickets) + 1);

  Keys own;
#pragma unroll
  for (int i = 0; i < kLoads; ++i)
    if (has_keys()) own.load(keys, blockIdx.x, i);
  for (int tile = blockIdx.x; tile < kTiles; tile += SORT_BLOCKS) {
    shared.cursors[threadIdx.x] = {};
    __syncthreads();
    u64 counts = has_keys() ? own.tally(shared) : 0;
    __syncthreads();
    counts = place_cursors(shared, counts, starts[tile]);
    if (threadIdx.x < kQuarters) reaching[threadIdx.x] += u16(counts >> 16 * threadIdx.x);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kLoads && has_keys(); ++i) {
      own.scatter(shared, i);
      if (tile + SORT_BLOCKS < kTiles) own.load(keys, tile + SORT_BLOCKS, i);
    }
    __syncthreads();
    uint4* const to = remainders + Index(tile) * kTileVectors + threadIdx.x;
#pragma unroll
    for (int first = 0; first < kTileVectors; first += SORT_THREADS)
      if (kTileVectors >= SORT_THREADS || threadIdx.x < kTileVectors)
        to[first] = shared.sorted[first + threadIdx.x];
  }
  if (threadIdx.x < kQuarters) quarter_counts[blockIdx.x][threadIdx.x] = reaching[threadIdx.x];
}
