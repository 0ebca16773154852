"""Durations as flows write them: 500ms, 30s, 10m, 8h, 2d, and sums such as 1h30m."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from flowrun.language.errors import ConfigError
from flowrun.language.values import kind_of

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_PART = r"(\d{1,9}(?:\.\d+)?) ?(ms|[smhdw])"
_WHOLE = re.compile(rf"(?:{_PART} ?)+")


class DurationText(str):
    """A duration as a flow gives it."""

    pattern = f"^{_WHOLE.pattern}$"


def parse_duration(text: Any) -> float:
    """The duration in seconds."""
    if not isinstance(text, str) or not _WHOLE.fullmatch(text.strip()):
        given = f'"{text}"' if isinstance(text, str) or type(text) is int else kind_of(text)
        raise ValueError(
            f"{given} is not a duration: write a number and a unit, "
            "such as 500ms, 30s, 10m, 8h or 2d"
        )
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_PART, text))


def duration_setting(env: Mapping[str, str], name: str, default: str) -> float:
    try:
        return parse_duration(env.get(name, default))
    except ValueError as error:
        raise ConfigError(f"{name}: {error}", hint=f"Its default is {default}.") from None


def duration_text(seconds: float) -> str:
    for unit in ("d", "h", "m", "s"):
        if seconds >= _SECONDS[unit]:
            return f"{round(seconds / _SECONDS[unit], 1):g}{unit}"
    return f"{seconds * 1000:.0f}ms"


Duration = Annotated[float, BeforeValidator(parse_duration, DurationText)]
