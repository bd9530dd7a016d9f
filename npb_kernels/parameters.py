"""Checks on a problem's parameters. Each raises a `ValueError` that names the parameter."""

import math

MAX_ITERATIONS = 1_000_000


def require_integer(name: str, value: object, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise ValueError(f"{name} must be an integer from {low} to {high}, not {value!r}")


def require_power_of_two(name: str, value: object, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high or value.bit_count() != 1:
        raise ValueError(f"{name} must be a power of two from {low} to {high}, not {value!r}")


def require_number(
    name: str, value: object, above: float = -math.inf, below: float = math.inf
) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not above < value < below:
        bounds = f" above {above:g}" if above > -math.inf else ""
        bounds += f" below {below:g}" if below < math.inf else ""
        raise ValueError(f"{name} must be a finite number{bounds}, not {value!r}")


def require_iterations(niter: object) -> None:
    require_integer("niter", niter, 1, MAX_ITERATIONS)
