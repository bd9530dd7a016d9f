// A 64-bit digest of each of some buffers: the sum of a term for each word. Integers add up alike
// in any order. A term is one-to-one in its word, so a change to one word always shows.
//
// Constants (-D):
//   THREADS  in a block

#include "include/reduce.cuh"
#include "include/scramble.cuh"

struct Span {
  const u64* words;
  i64 bytes;
  i64 unordered;  // whether its 16-bit pieces may lie in any order
};

template <bool Unordered>
__device__ inline u64 term(u64 word, i64 index) {
  if (!Unordered) return scramble(word + index * kGoldenRatio);
  u64 sum = 0;
  for (int shift = 0; shift < 64; shift += 16) sum += scramble(word >> shift & 0xffff);
  return sum;
}

// The bytes after the last whole word.
__device__ inline u64 last_word(Span span) {
  const u8* bytes = reinterpret_cast<const u8*>(span.words + span.bytes / 8);
  u64 word = 0;
  for (int i = 0; i < span.bytes % 8; ++i) word |= u64(bytes[i]) << 8 * i;
  return word;
}

template <bool Unordered>
__device__ inline u64 sum_terms(Span span, i64 first) {
  const i64 count = span.bytes / 8, stride = gridDim.x * THREADS;
  u64 sum = first == 0 ? term<Unordered>(last_word(span), count) : 0;
#pragma unroll 8
  for (i64 i = first; i < count; i += stride) sum += term<Unordered>(__ldg(span.words + i), i);
  return sum;
}

// A row of blocks to each span, from `first_span` on.
__global__ void __launch_bounds__(THREADS)
    digest_buffers(int first_span, const Span* spans, u64* digests) {
  const Span span = spans[first_span + blockIdx.y];
  const i64 first = blockIdx.x * THREADS + threadIdx.x;
  if (first / kWarpSize * kWarpSize > span.bytes / 8) return;
  const u64 sum =
      warp_reduce(span.unordered ? sum_terms<true>(span, first) : sum_terms<false>(span, first));
  if (threadIdx.x % kWarpSize == 0) atomicAdd(digests + first_span + blockIdx.y, sum);
}
