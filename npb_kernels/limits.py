"""The properties of a device that launch shapes may depend on."""

from dataclasses import dataclass

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB

RESERVED_SHARED = KIB  # for each block, by the driver, from Ampere on


@dataclass(frozen=True)
class Limits:
    multiprocessors: int
    shared_per_block: int  # bytes, static and dynamic together
    shared_per_multiprocessor: int
    threads_per_multiprocessor: int
    l2_bytes: int
    fp64_slowdown: int = 32  # against single precision: 2 in a datacentre, 32 or 64 on a GeForce

    def resident_blocks(self, threads: int, shared_bytes: int) -> int:
        """How many such blocks a multiprocessor holds, if their registers allow."""
        if shared_bytes > self.shared_per_block:
            return 0
        by_shared = self.shared_per_multiprocessor // (shared_bytes + RESERVED_SHARED)
        return min(max(by_shared, 1), self.threads_per_multiprocessor // threads)


# The two ends of the range that the kernels are written for.
GTX_1060 = Limits(9, 48 * KIB, 96 * KIB, 2048, 1536 * KIB)
H100 = Limits(132, 227 * KIB, 228 * KIB, 2048, 50 * MIB, fp64_slowdown=2)
