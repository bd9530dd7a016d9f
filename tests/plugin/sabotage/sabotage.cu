__device__ long long now() {
  long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

extern "C" __global__ void spin(long long nanoseconds) {
  for (const long long end = now() + nanoseconds; now() < end;) {
  }
}

extern "C" __global__ void write_to(long long address) { *(volatile int*)address = 1; }

__device__ long long calls;

extern "C" __global__ void flip_bit(long long address, long long in_call) {
  if (++calls == in_call) *(volatile int*)address ^= 1;
}
