"""Format 2's makers, where they differ from today's. Fields added since then have defaults."""

from collections.abc import Callable
from typing import Any

MAKERS: dict[str, Callable[..., Any]] = {}
