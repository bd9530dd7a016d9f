"""The matrix's buffers, and the set-up that fills them."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..limits import Limits
from ..plan import Buffer, Launch, Source, Upload, ceil_div
from . import factors
from .layout import Layout

THREADS = 128

# Roughly 0.1 s on a GeForce multiprocessor, well inside a display's watchdog.
MERGE_STEPS_PER_MULTIPROCESSOR_AND_LAUNCH = 2**24

kept = functools.partial(Buffer, kept=True)


@dataclass(frozen=True)
class Matrix:
    storage: tuple[Buffer, ...]  # as the products take it
    nnz: Buffer
    setup: list[Launch | Upload]


def assemble(
    na: int, nonzer: int, rcond: float, shift: float, layout: Layout, limits: Limits
) -> Matrix:
    source = Source.of("cg/assemble.cu", NA=na, NONZER=nonzer, **layout.defines)
    slots = na * (nonzer + 2)
    indices, members = kept("indices", slots, np.int32), kept("members", slots, np.int32)
    member_starts = kept("member_starts", na + 1, np.int32)
    elements, weights = kept("elements", slots), kept("weights", na)
    cursors = kept("cursors", slots, np.uint64)
    segments = kept("segments", na * layout.parts * layout.tiles, np.uint64)
    cells = kept("cells", layout.cells, np.uint64)
    starts = kept("starts", layout.cells * layout.threads, np.uint32)
    bundles = kept("bundles", layout.bundles * layout.bundle_bytes, np.uint8)
    nnz = kept("nnz", 1, np.uint64)

    pending: dict[str, NDArray[Any]] = {}

    def take(name: str) -> NDArray[Any]:
        """The arrays are made together, and each is let go as it is uploaded."""
        if name not in pending:
            pending.update(factors.generate(na, nonzer, rcond))
        return pending.pop(name)

    def each_row(kernel: str, *arguments: Buffer | float) -> list[Launch]:
        steps = limits.multiprocessors * MERGE_STEPS_PER_MULTIPROCESSOR_AND_LAUNCH
        blocks = ceil_div(steps, THREADS * (nonzer + 1) * (layout.entries // na))
        return [
            source.launch(
                kernel,
                min(blocks, ceil_div(na - first, THREADS)),
                THREADS,
                *(first, indices, members, member_starts, cursors, segments, *arguments),
            )
            for first in range(0, na, blocks * THREADS)
        ]

    def clear(buffer: Buffer) -> Launch:
        words = buffer.nbytes // 4
        blocks = min(16 * limits.multiprocessors, ceil_div(words, THREADS))
        return source.launch("clear", blocks, THREADS, buffer, words)

    uploaded = (indices, elements, weights, members, member_starts)
    setup: list[Launch | Upload] = [
        *(Upload(buffer, functools.partial(take, buffer.name)) for buffer in uploaded),
        *map(clear, (segments, starts, bundles, nnz)),
        *each_row("measure_rows", nnz),
        source.launch("place_segments", ceil_div(layout.cells, THREADS), THREADS, segments, cells),
        source.launch("place_cells", 1, 1, cells),
        *each_row("store_rows", elements, weights, float(rcond - shift), cells, bundles, starts),
    ]
    return Matrix((cells, starts, bundles), nnz, setup)
