"""Why pytest skipped a test or a file."""

import pytest


def skip_reason(report: pytest.CollectReport | pytest.TestReport) -> str | None:
    """None for any other outcome, an expected failure included."""
    if report.skipped and isinstance(report.longrepr, tuple):
        return report.longrepr[2].removeprefix("Skipped: ")
    return None
