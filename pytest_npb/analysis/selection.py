"""Which of many results stands for a case: the one meaning of "latest"."""

from collections.abc import Iterable

from ..model.grouping import grouped
from ..model.result import Origin, Result

Identity = tuple[bool, str | None, str | None, str]


def identity(result: Result) -> Identity:
    """What repeated measurements of one thing share. A CPU may run several implementations."""
    return result.origin == Origin.REFERENCE, result.card, result.implementation, result.name


class Latest:
    """Takes results one at a time, in any order, and keeps the last of each `identity`."""

    def __init__(self, results: Iterable[Result] = ()) -> None:
        self._held: dict[Identity, Result] = {}
        for result in results:
            self.add(result)

    def add(self, result: Result) -> None:
        key = identity(result)
        if self._held.get(key, result).measured_at <= result.measured_at:
            self._held[key] = result

    @property
    def results(self) -> list[Result]:
        """Oldest first."""
        held = sorted(self._held.values(), key=lambda result: result.measured_at)
        last_anywhere = {each.name: each for each in held}
        last_on_card = {(each.card, each.name): each for each in held}

        def stands(result: Result) -> bool:
            # One that stopped before it knew its card or its program counts until another gets on.
            if not result.card:
                return last_anywhere[result.name] is result
            unknown = not (result.takes or result.implementation) and result.on_cpu
            return not unknown or last_on_card[result.card, result.name] is result

        return list(filter(stands, held))


def latest(results: Iterable[Result]) -> list[Result]:
    return Latest(results).results


def by_card(results: Iterable[Result]) -> dict[str | None, list[Result]]:
    return grouped(results, lambda result: result.card)
