"""The fixtures `journal` and `clock`. Every run of pytest loads this, so it imports little."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from inner_os import Journal
    from inner_os.testing import Clock


@pytest.fixture
def inner_os_clock() -> Clock:
    """The same as `clock`, for a project that has another fixture of that name."""
    from inner_os.testing import Clock

    return Clock()


@pytest.fixture
def clock(inner_os_clock: Clock) -> Clock:
    """The time of `journal`. It stands still until `clock.advance("30m")` or `clock.set(time)`."""
    return inner_os_clock


@pytest.fixture
def journal(inner_os_clock: Clock) -> Iterator[Journal]:
    """An empty Inner OS journal in memory, whose time is that of `clock`."""
    from inner_os import Journal

    with Journal(":memory:", clock=inner_os_clock) as opened:
        yield opened
