// The second half of a ranking: counts each slice's keys by value in shared memory, and turns the
// counts into ranks. A quarter of the block's threads looks after each of the slice's stripes.
//
// Constants (-D):
//   COUNT_THREADS  in a block
//   LANES          threads that share a bucket's run in a tile
//   SORT_BLOCKS    of sort.cu
//   and those of buckets.cuh

#include "include/scan.cuh"
#include "is_/buckets.cuh"

constexpr u32 kWidth = COUNTERS / kQuarters;  // of a slice's stripe
constexpr int kGroups = COUNT_THREADS / LANES;
constexpr int kWarps = COUNT_THREADS / kWarpSize;
constexpr int kTeamWarps = kWarps / kQuarters, kTeam = kTeamWarps * kWarpSize;

// One bucket's remainders in one tile. LANES threads share it, and read whole vectors around it.
struct Run {
  static constexpr int kLoads = 3;  // each lane's share of the mean run is two
  int begin, end;

  __device__ static Run find(const RunStarts* starts, int tile, int bucket) {
    return tile < 0 ? Run{} : Run{starts[tile][bucket], starts[tile][bucket + 1]};
  }

  __device__ void count(const uint4* tile, u32* counters, int part) const {
    const int first = begin / kPerVector + threadIdx.x % LANES;
    const auto within = [&](int vector) { return vector * kPerVector < end; };
    uint4 held[kLoads] = {};
#pragma unroll
    for (int i = 0; i < kLoads; ++i)
      if (within(first + i * LANES)) held[i] = load_from_l2(tile + first + i * LANES);
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const int at = (first + i * LANES) * kPerVector;
      if (at < end) count(held[i], i ? 0 : begin - at, end - at, counters, part);
    }
#pragma unroll 1
    for (int i = first + kLoads * LANES; within(i); i += LANES)
      count(load_from_l2(tile + i), 0, end - i * kPerVector, counters, part);
  }

  // What lies outside [from, to), or in another part, goes to a spare counter: no branch is needed.
  __device__ static void count(uint4 vector, int from, int to, u32* counters, int part) {
    const u32 words[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
    for (int j = 0; j < kPerVector; ++j) {
      const u32 remainder = Remainder(words[j * 4 / kPerVector] >> j * 8 * sizeof(Remainder) % 32);
      const bool ours = j >= from && j < to && remainder / kWidth % kParts == part;
      const u32 counter =
          kParts == 1 ? remainder : remainder / kStripe * kWidth + remainder % kWidth;
      atomicAdd(counters + (ours ? counter : COUNTERS), 1u);
    }
  }
};

// Each stripe's total, for the slices after it. The iteration in the top bits shows when it is new.
struct StripeTotals {
  static constexpr int kCountBits = 40;
  volatile u64* words;
  u64 stamp;

  __device__ void publish(int slice, Rank total) const { words[slice] = stamp | total; }

  // Only for an earlier slice, whose block is sure to be running.
  __device__ Rank await(int slice) const {
    u64 total;
    do total = words[slice] ^ stamp;
    while (total >> kCountBits);
    return total;
  }
};

// This thread's term in the number of keys in the quarters below its team's.
__device__ inline Rank term_of_keys_below(const QuarterCounts* quarter_counts) {
  const int member = threadIdx.x % kTeam;
  Rank term = member == 0 ? kKeys : 0;
  for (int block = member; block < SORT_BLOCKS; block += kTeam)
    term -= quarter_counts[block][threadIdx.x / kTeam];
  return term;
}

// The rank of each of this warp's values, to `stripe`. `term` is from `term_of_keys_below`.
__device__ inline void write_ranks(const u32* counters, int slice, Rank term, StripeTotals totals,
                                   Rank* stripe) {
  constexpr int kFours = COUNTERS / kWarps / 4;
  __shared__ Rank of_warp[kWarps], terms[kWarps];
  const int lane = threadIdx.x % kWarpSize, warp = threadIdx.x / kWarpSize;
  const int member = threadIdx.x % kTeam, first_warp = warp - warp % kTeamWarps;
  const auto* const own = reinterpret_cast<const Vector<u32>*>(counters) + warp * kFours;
  const auto sum_of = [](Vector<u32> four) {
    return Rank(four.at[0]) + four.at[1] + four.at[2] + four.at[3];
  };

  Rank sum = 0;
  for (int i = lane; i < kFours; i += kWarpSize) sum += sum_of(own[i]);
  sum = warp_reduce(sum);
  if (lane == 0) of_warp[warp] = sum;
  __syncthreads();
  if (member == 0) {
    for (int i = 1; i < kTeamWarps; ++i) sum += of_warp[warp + i];
    totals.publish(slice, sum);
  }
  for (int earlier = member; earlier < slice; earlier += kTeam) term += totals.await(earlier);
  term = warp_reduce(term);
  if (lane == 0) terms[warp] = term;
  __syncthreads();

  const int peer = first_warp + lane;
  Rank rank = warp_reduce(lane < kTeamWarps ? terms[peer] + (peer < warp ? of_warp[peer] : 0) : 0);
  auto* const out = reinterpret_cast<Vector<Rank, 4>*>(stripe) + (warp - first_warp) * kFours;
#pragma unroll 4
  for (int first = 0; first < kFours; first += kWarpSize) {
    const int i = first + lane;
    const Vector<u32> four = i < kFours ? own[i] : Vector<u32>{};
    const Prefix<Rank> lanes = warp_scan(sum_of(four));
    Vector<Rank, 4> ranks = {{rank + lanes.before}};
    for (int j = 1; j < 4; ++j) ranks.at[j] = ranks.at[j - 1] + four.at[j - 1];
    if (i < kFours) out[i] = ranks;
    rank += lanes.total;
  }
}

__global__ void __launch_bounds__(COUNT_THREADS, 1)
    count_slices(u64* tickets, const u32* keys, const uint4* remainders, const RunStarts* starts,
                 const QuarterCounts* quarter_counts, u64* stripe_totals, const i64* test_index,
                 Rank* table, Rank* test_ranks) {
  __shared__ u64 ticket;
  u32* const counters = dynamic_shared<u32>();
  if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1ULL);
  const u32 test_key = threadIdx.x < kTestKeys ? keys[test_index[threadIdx.x]] : 0;
  const Rank term = term_of_keys_below(quarter_counts);
  for (int i = threadIdx.x; i < COUNTERS / 4; i += COUNT_THREADS)
    reinterpret_cast<uint4*>(counters)[i] = {};
  __syncthreads();
  const int slice = ticket % kSlices, bucket = slice / kParts;
  const u32 done = iterations_done(ticket);

  // From the last tile back, since those are still in L2.
  int tile = kTiles - 1 - threadIdx.x / LANES;
  Run run = Run::find(starts, tile, bucket);
#pragma unroll 1
  for (int i = 0; i < ceil_div(kTiles, kGroups); ++i, tile -= kGroups) {
    const Run next = Run::find(starts, tile - kGroups, bucket);
    run.count(remainders + Index(tile) * kTileVectors, counters, slice % kParts);
    run = next;
  }
  __syncthreads();

  const int quarter = threadIdx.x / kTeam;
  write_ranks(counters, slice, term,
              {stripe_totals + quarter * kSlices, u64(done) << StripeTotals::kCountBits},
              table + quarter * kQuarter + slice * kWidth);
  __syncthreads();
  if (threadIdx.x < kTestKeys && test_key / kWidth % kSlices == slice)
    test_ranks[done * kTestKeys + threadIdx.x] = table[test_key];
}
