// The part of CUDA C++ that the kernels use, for a host compiler.
//
// Blocks run one after another, and a block's threads are fibers. Each warp runs as far as it can
// before the next one starts, so a missing barrier gives a wrong answer rather than a rare one.
// The blocks of a cooperative launch take turns, each up to where it waits for the others. They
// have their own dynamic shared memory, but static shared memory does not outlast a turn.
#pragma once

#include <math.h>
#include <sys/mman.h>

#include <cstring>
#include <mutex>
#include <type_traits>
#include <utility>
#include <vector>

#include "fiber.h"

#define EMULATED 1
#define __global__ static
#define __device__
#define __constant__
#define __shared__ static
#define __forceinline__ inline
#define __launch_bounds__(...)

struct dim3 {
  unsigned x, y, z;
};
struct alignas(16) double2 {
  double x, y;
};
struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

static dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

constexpr unsigned kMaxThreads = 1024;
constexpr std::size_t kStackBytes = 128 * 1024 + 320;  // odd, to spread stacks over cache sets

enum class State { unstarted, ready, at_warp_barrier, at_block_barrier, at_grid_barrier, done };

struct Thread {
  State state;
  dim3 index;
  unsigned mask;                          // the lanes it waits for at a warp barrier
  unsigned long long offered, published;  // its value in a shuffle, before and after the barrier
  char* stack;
  Fiber fiber;
};

static Thread* threads;  // of the block that is running
static unsigned thread_count, current;
static unsigned multiprocessors;  // that the blocks are said to run on, in turn
static bool reverse;
static Fiber scheduler;
static std::vector<char*> free_stacks;
static std::vector<double2> shared_memory;
static void (*kernel)(void**);
static void** arguments;

inline void suspend(State state) {
  threads[current].state = state;
  threads[current].fiber.switch_to(scheduler);
}

inline void thread_main() {
  kernel(arguments);
  suspend(State::done);
}

inline void resume(unsigned number) {
  Thread& thread = threads[current = number];
  if (thread.state == State::unstarted) {
    // The last stack freed: threads that never wait all run on one, which stays in cache.
    thread.stack = free_stacks.back();
    free_stacks.pop_back();
    thread.fiber.prepare(thread.stack, kStackBytes, thread_main);
  }
  threadIdx = thread.index;
  scheduler.switch_to(thread.fiber);
  if (thread.state == State::done) free_stacks.push_back(thread.stack);
}

inline unsigned in_order(unsigned i, unsigned count) { return reverse ? count - 1 - i : i; }

// Runs a warp until every lane has ended or waits at the block's barrier. False on a deadlock.
inline bool run_warp(unsigned first) {
  Thread* warp = threads + first;
  const unsigned lanes = thread_count - first < 32 ? thread_count - first : 32;
  for (;;) {
    unsigned waiting = 0, elsewhere = 0;
    for (unsigned i = 0; i < lanes; ++i) {
      const unsigned lane = in_order(i, lanes);
      if (warp[lane].state <= State::ready) resume(first + lane);
      waiting |= unsigned(warp[lane].state == State::at_warp_barrier) << lane;
      elsewhere |= unsigned(warp[lane].state == State::at_block_barrier) << lane;
    }
    if (!waiting) return true;
    for (unsigned lane = 0; lane < lanes; ++lane) {
      if (warp[lane].state == State::done) warp[lane].published = 0;
      if (!(waiting >> lane & 1)) continue;
      if (warp[lane].mask & elsewhere) return false;
      warp[lane].published = warp[lane].offered;
      warp[lane].state = State::ready;
    }
  }
}

inline dim3 unflatten(unsigned long long i, dim3 shape) {
  return {unsigned(i % shape.x), unsigned(i / shape.x % shape.y), unsigned(i / shape.x / shape.y)};
}

// Makes the threads that are in `state` ready. False if there are none.
inline bool release(State state) {
  bool any = false;
  for (unsigned i = 0; i < thread_count; ++i)
    if (threads[i].state == state) threads[i].state = State::ready, any = true;
  return any;
}

struct Block {
  std::vector<Thread> own_threads;
  std::vector<double2> own_shared;

  explicit Block(unsigned shared_bytes)
      : own_threads(thread_count), own_shared((shared_bytes + 15) / 16) {
    for (unsigned i = 0; i < thread_count; ++i) own_threads[i].index = unflatten(i, blockDim);
  }

  void begin() {
    // NaNs, and other ones in each order, so that a digest shows any that reach a buffer.
    const unsigned long long poison = reverse ? ~2ULL : ~0ULL;
    for (double2& pair : own_shared) std::memcpy(&pair.x, &poison, 8), pair.y = pair.x;
    for (Thread& thread : own_threads) thread.state = State::unstarted;
  }

  // Runs until every thread has ended or waits at the grid's barrier. False on a deadlock.
  bool run(unsigned number) {
    blockIdx = unflatten(number, gridDim);
    threads = own_threads.data();
    shared_memory.swap(own_shared);
    const unsigned warps = (thread_count + 31) / 32;
    do {
      for (unsigned i = 0; i < warps; ++i)
        if (!run_warp(32 * in_order(i, warps))) return false;
    } while (release(State::at_block_barrier));
    shared_memory.swap(own_shared);
    return true;
  }
};

// False if there is no memory for that many.
inline bool provide_stacks(std::size_t count) {
  static char* stacks;
  static std::size_t mapped;
  if (count > mapped) {
    void* more = mmap(nullptr, count * kStackBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (more == MAP_FAILED) return false;
    if (mapped) munmap(stacks, mapped * kStackBytes);
    stacks = static_cast<char*>(more), mapped = count;
  }
  free_stacks.clear();
  for (std::size_t i = 0; i < count; ++i) free_stacks.push_back(stacks + i * kStackBytes);
  return true;
}

// `shape` is the grid, the block, the shared bytes, the multiprocessors and whether the launch is
// cooperative. Returns what went wrong, or null.
inline const char* run_grid(const unsigned* shape) {
  gridDim = {shape[0], shape[1], shape[2]};
  blockDim = {shape[3], shape[4], shape[5]};
  multiprocessors = shape[7];
  thread_count = blockDim.x * blockDim.y * blockDim.z;
  const unsigned blocks = gridDim.x * gridDim.y * gridDim.z;
  if (!blocks || !thread_count || thread_count > kMaxThreads) return "invalid launch shape";
  const bool cooperative = shape[8];
  std::vector<Block> resident(cooperative ? blocks : 1, Block(shape[6]));
  if (!provide_stacks(resident.size() * thread_count)) return "no memory for the threads' stacks";
  for (unsigned first = 0; first < blocks; first += resident.size()) {
    for (Block& block : resident) block.begin();
    for (unsigned waiting = 1; waiting;) {
      waiting = 0;
      for (unsigned i = 0; i < resident.size(); ++i) {
        if (!resident[i].run(in_order(first + i, blocks)))
          return "deadlock: a warp's lanes wait at different barriers";
        waiting += release(State::at_grid_barrier);
      }
      if (waiting && waiting < blocks)
        return "deadlock: not every block reaches the grid's barrier";
    }
  }
  return nullptr;
}

// CUDA takes arguments unchecked. Here they must be of the kernel's kinds and fit its types.
template <class Parameter>
bool accepts(char kind, void* argument) {
  if constexpr (std::is_integral_v<Parameter>) {
    const long long value = *static_cast<long long*>(argument);
    return kind == 'i' && value == static_cast<long long>(static_cast<Parameter>(value));
  }
  return kind == (std::is_pointer_v<Parameter> ? 'p' : 'f');
}

template <auto Kernel, class... Parameters, std::size_t... I>
bool select(void (*)(Parameters...), const char* kinds, std::index_sequence<I...>) {
  kernel = [](void** values) { Kernel(*static_cast<Parameters*>(values[I])...); };
  return std::strlen(kinds) == sizeof...(I) && (accepts<Parameters>(kinds[I], arguments[I]) && ...);
}

template <class... Parameters>
std::index_sequence_for<Parameters...> indices_of(void (*)(Parameters...));

template <auto Kernel>
bool entry(const char* kinds) {
  return select<Kernel>(Kernel, kinds, decltype(indices_of(Kernel)){});
}

struct NamedKernel {
  const char* name;
  bool (*select)(const char* kinds);
};

inline const char* launch(std::initializer_list<NamedKernel> kernels, const char* name,
                          const unsigned* shape, const char* kinds, void** values, bool backwards) {
  static std::mutex one_at_a_time;
  std::lock_guard lock(one_at_a_time);
  arguments = values;
  reverse = backwards;
  for (const NamedKernel& each : kernels)
    if (!std::strcmp(each.name, name) && each.select(kinds)) return run_grid(shape);
  return "the arguments do not match the kernel's parameters";
}

template <class T>
T exchange(unsigned mask, T value, unsigned from_lane) {
  static_assert(sizeof(T) <= 8);
  threads[current].mask = mask;
  std::memcpy(&threads[current].offered, &value, sizeof(T));
  suspend(State::at_warp_barrier);
  std::memcpy(&value, &threads[current / 32 * 32 + from_lane].published, sizeof(T));
  return value;
}

inline unsigned lane() { return current % 32; }

template <class To, class From>
To bit_cast(From from) {
  To to;
  std::memcpy(&to, &from, sizeof(To));
  return to;
}

}  // namespace emulator

#define EMULATOR_KERNELS(...)                                                                   \
  extern "C" __attribute__((visibility("default"))) const char* emulator_launch(                \
      const char* name, const unsigned* shape, const char* kinds, void** values, int reverse) { \
    return emulator::launch({__VA_ARGS__}, name, shape, kinds, values, reverse);                \
  }

// Barriers and warp-wide exchanges.

inline void __syncthreads() { emulator::suspend(emulator::State::at_block_barrier); }
inline void __syncwarp(unsigned mask = ~0u) { emulator::exchange(mask, 0, emulator::lane()); }
inline void __threadfence() {}

template <class T>
T __shfl_sync(unsigned mask, T value, int from, int width = 32) {
  return emulator::exchange(mask, value, emulator::lane() / width * width + (from & (width - 1)));
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits) {
  return emulator::exchange(mask, value, emulator::lane() ^ bits);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, unsigned width = 32) {
  const unsigned lane = emulator::lane();
  return emulator::exchange(mask, value, lane % width >= delta ? lane - delta : lane);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, unsigned width = 32) {
  const unsigned lane = emulator::lane();
  return emulator::exchange(mask, value, lane % width + delta < width ? lane + delta : lane);
}
inline unsigned __ballot_sync(unsigned mask, bool vote) {
  using namespace emulator;
  exchange(mask, static_cast<unsigned long long>(vote), lane());
  unsigned votes = 0;
  for (unsigned first = current / 32 * 32, i = 0; i < 32 && first + i < thread_count; ++i)
    votes |= unsigned(threads[first + i].published != 0) << i;
  return votes & mask;
}

// Atomics: only one thread runs at a time.

template <class T>
T atomicAdd(T* address, std::common_type_t<T> value) {
  return std::exchange(*address, *address + value);
}
template <class T>
T atomicMax(T* address, std::common_type_t<T> value) {
  return std::exchange(*address, *address < value ? value : *address);
}
inline unsigned atomicInc(unsigned* address, unsigned limit) {
  return std::exchange(*address, *address >= limit ? 0 : *address + 1);
}

// Arithmetic and loads.

template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
T __ldg(const T* address) {
  return *address;
}
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
#ifndef __clang__
inline void __builtin_assume(bool) {}
#endif
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float __uint_as_float(unsigned x) { return emulator::bit_cast<float>(x); }
inline unsigned __float_as_uint(float x) { return emulator::bit_cast<unsigned>(x); }
inline double __longlong_as_double(long long x) { return emulator::bit_cast<double>(x); }
inline long long __double_as_longlong(double x) { return emulator::bit_cast<long long>(x); }
inline int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return int(__double_as_longlong(x)); }
inline double __hiloint2double(int high, int low) {
  return emulator::bit_cast<double>(static_cast<unsigned long long>(high) << 32 | unsigned(low));
}
