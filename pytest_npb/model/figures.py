"""The ranges within which a stored figure must lie, so that no ratio of two overflows."""

from typing import Annotated

from msgspec import Meta

SHORTEST_SECONDS, LONGEST_SECONDS = 1e-12, 1e9

Seconds = Annotated[float, Meta(gt=SHORTEST_SECONDS, lt=LONGEST_SECONDS)]
Positive = Annotated[float, Meta(gt=1e-30, lt=1e30)]
Finite = Annotated[float, Meta(gt=-1e30, lt=1e30)]
Integer = Annotated[int, Meta(gt=-(2**62), lt=2**62)]
Count = Annotated[int, Meta(gt=0, lt=2**62)]
