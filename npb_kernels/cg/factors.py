"""The random sparse vectors of the matrix, A = sum of w_i v_i v_i' + (rcond - shift) I.

Where a vector's draws start depends on how many were rejected before, so the host makes them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

SEED = 314159265
MULTIPLIER = 5**13
STATE_BITS = 46
END = np.iinfo(np.int32).max  # the index that ends a vector


def generate(na: int, nonzer: int, rcond: float) -> dict[str, NDArray[Any]]:
    """Each vector takes `nonzer + 2` slots, by rising index. Row j is made of the vectors that
    have an element j: `members[member_starts[j]:member_starts[j + 1]]` are those elements' slots.
    """
    indices = np.full((na, nonzer + 2), END, np.int32)
    elements = np.zeros(indices.shape)
    _draw(indices[:, :nonzer], elements[:, :nonzer])

    # Element i of v_i is 1/2, in place of a random one if there was one.
    own = np.arange(na)
    indices[:, nonzer] = own
    slot = (indices == own[:, None]).argmax(axis=1)
    indices[slot < nonzer, nonzer] = END
    elements[own, slot] = 0.5

    elements = np.take_along_axis(elements, indices.argsort(axis=1), axis=1)
    indices.sort(axis=1)
    by_index = indices.ravel().astype(np.int64)
    by_index <<= 32
    by_index |= np.arange(indices.size, dtype=np.int32)
    by_index.sort()
    ratios = np.full(na, rcond ** (1 / na))
    ratios[0] = 1
    return {
        "indices": indices,
        "elements": elements,
        "weights": ratios.cumprod(),
        "members": by_index.astype(np.int32),
        "member_starts": by_index.searchsorted(np.arange(na + 1) << 32),
    }


def _draw(indices: NDArray[np.int32], elements: NDArray[np.float64]) -> None:
    """Fills each row from pairs of draws, less those whose index is too large or a repeat."""
    na, nonzer = indices.shape
    index_bits = max(1, (na - 1).bit_length())
    # About one vector in 2 na / nonzer^2 has a repeat, which shifts all that follow it.
    jumps = _jumps(na // nonzer + 4 * nonzer)
    state, done = SEED * MULTIPLIER % 2**STATE_BITS, 0  # NPB discards the first draw
    while done < na:
        pairs = jumps * np.uint64(state) & np.uint64(2**STATE_BITS - 1)
        drawn = (pairs[:, 1] >> np.uint64(STATE_BITS - index_bits)).astype(np.int32)
        in_range = np.flatnonzero(drawn < na)
        taken = in_range[_leading_vectors(drawn[in_range], nonzer)[: na - done]]
        if not len(taken):
            jumps = _jumps(2 * len(jumps))
            continue
        indices[done : done + len(taken)] = drawn[taken]
        elements[done : done + len(taken)] = pairs[taken, 0] / 2**STATE_BITS
        state, done = int(pairs[taken[-1, -1], 1]), done + len(taken)


def _jumps(pairs: int) -> NDArray[np.uint64]:
    """The multipliers that lead from a state to each of the next pairs of states."""
    return np.full(2 * pairs, MULTIPLIER, np.uint64).cumprod().reshape(pairs, 2)


def _leading_vectors(drawn: NDArray[np.int32], nonzer: int) -> NDArray[np.intp]:
    """Places in `drawn`, a row to a vector: those before the first with a repeat, or that one."""
    places = _whole_rows(np.arange(len(drawn)), nonzer)
    ordered = np.sort(_whole_rows(drawn, nonzer), axis=1)
    repeats = np.flatnonzero((ordered[:, 1:] == ordered[:, :-1]).any(axis=1))
    if not len(repeats):
        return places
    if repeats[0] > 0:
        return places[: repeats[0]]
    head = drawn[: 32 * nonzer + len(drawn) // 64]  # nearly always enough, and quick to sort
    first_sightings = np.sort(np.unique(head, return_index=True)[1])
    return _whole_rows(first_sightings[:nonzer], nonzer)


def _whole_rows(items: NDArray[Any], length: int) -> NDArray[Any]:
    return items[: len(items) // length * length].reshape(-1, length)
