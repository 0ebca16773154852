"""Filters on the dates that English text speaks of."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from flowrun.language.expressions import times
from flowrun.language.expressions.text import text_of

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = ("a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_DAYS = {
    "the day before yesterday": -2,
    "the day after tomorrow": 2,
    **dict.fromkeys(("yesterday", "last night"), -1),
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
    "tomorrow": 1,
}
_SIDES = {"last": -1, "this": 0, "next": 1}
_COUNT, _UNIT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}", "day|week|month|year"
_RELATIVE = re.compile(
    rf"""\b(?:(?P<day>{"|".join(_DAYS).replace(" ", "[ ]")})
    | (?<!the[ ])(?<!my[ ])(?P<side>last|this|next|on)[ ]
      (?P<span>{"|".join(_WEEKDAYS)}|weekend|week|month|year)
    | (?P<back>{_COUNT})[ ](?P<back_unit>{_UNIT})s?[ ]ago
    | in[ ](?P<ahead>{_COUNT})[ ](?P<ahead_unit>{_UNIT})s?)\b(?!['\u2019]s)""",
    re.IGNORECASE | re.VERBOSE,
)
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS)
_ABSOLUTE = re.compile(
    rf"""\b(?:(?P<iso>\d{{4}}-\d\d-\d\d)
    | (?:(?P<before>\d\d?)(?:st|nd|rd|th)?[ ](?:of[ ])?)? (?P<month>{_MONTH})\b\.?
      (?:[ ](?P<after>\d\d?)(?:st|nd|rd|th)?\b)? (?:,?[ ]?(?:of[ ])?(?P<year>\d{{4}}))?
    | (?P<only_year>(?:19|20)\d\d))\b""",
    re.IGNORECASE | re.VERBOSE,
)
_YEARS = range(1000, 3000)  # other numbers are seldom years, and sums on them can overflow
_STEPS = {"day": "1d", "weekend": "2d", "week": "7d", "month": "1mo", "year": "1y"}

_start_of, _shift, _time = (times.FILTERS[name] for name in ("start_of", "shift", "time"))


class _Period(NamedTuple):
    start: datetime
    unit: str

    def __str__(self) -> str:
        start = self.start
        month = f"{_MONTHS[start.month - 1].title()} {start.year}"
        forms = {
            "day": f"on {start.day} {month}",
            "month": f"in {month}",
            "year": f"in {start.year}",
        }
        return forms.get(self.unit, f"in the {self.unit} of {start.day} {month}")


def _dated(value: Any, said: Any) -> str:
    now = _time(said)

    def spelt(found: re.Match[str]) -> str:
        period = None if (found["side"] or "").lower() == "on" else _relative(found, now)
        # "On Friday" may be past or to come, and the day that it was said tells a reader which.
        is_weekday = not period and found["span"].lower() in _WEEKDAYS
        if is_weekday:
            return f"{found[0]} (said {_Period(now, 'day')})"
        return str(period) if period else found[0]

    return _RELATIVE.sub(spelt, text_of(value))


def _periods(value: Any, said: Any) -> list[dict[str, datetime]]:
    text, now = text_of(value), _time(said)
    periods = []
    for pattern, read in ((_RELATIVE, _relative), (_ABSOLUTE, _absolute)):
        for found in pattern.finditer(text):
            with suppress(ValueError):  # such as 31 June
                if (period := read(found, now)) and period.start.year in _YEARS:
                    end = _shift(period.start, _STEPS[period.unit])
                    periods.append({"start": period.start, "end": end})
    return periods


def _relative(found: re.Match[str], now: datetime) -> _Period | None:
    words = {name: text.lower() for name, text in found.groupdict().items() if text}
    if "day" in words:
        return _moved(now, _DAYS[words["day"]], "day")
    if "side" not in words:
        count = words.get("back") or words["ahead"]
        number = int(count) if count.isdecimal() else max(1, _COUNTS.index(count))
        unit = words.get("back_unit") or words["ahead_unit"]
        return _moved(now, -number if "back" in words else number, unit)
    side, span = _SIDES.get(words["side"], -1), words["span"]
    if span in _WEEKDAYS:
        ahead = (_WEEKDAYS.index(span) - now.weekday()) % 7
        return _moved(now, ahead - 7 if side < 0 else ahead or 7 * side, "day")
    if words["side"] == "on":
        return None
    if span == "weekend":
        return _Period(_moved(now, side, "week").start + timedelta(days=5), span)
    return _moved(now, side, span)


def _moved(now: datetime, count: int, unit: str) -> _Period:
    sign = {"day": "d", "week": "w", "month": "mo", "year": "y"}[unit]
    return _Period(_shift(_start_of(now, unit), f"{count}{sign}"), unit)


def _absolute(found: re.Match[str], now: datetime) -> _Period | None:
    midnight = _start_of(now, "day")
    if found["iso"]:
        return _Period(midnight.replace(*map(int, found["iso"].split("-"))), "day")
    if found["only_year"]:
        return _Period(midnight.replace(int(found["only_year"]), 1, 1), "year")
    name, day = found["month"], found["before"] or found["after"]
    is_after_in = found.string[: found.start()].lower().endswith(("in ", "during "))
    if not (day or found["year"] or is_after_in):  # "may" and "march" are verbs too
        return None
    month = [each[:3] for each in _MONTHS].index(name[:3].lower()) + 1
    year = int(found["year"] or now.year - (month > now.month))
    return _Period(midnight.replace(year, month, int(day or 1)), "day" if day else "month")


FILTERS: dict[str, Callable[..., Any]] = {"dated": _dated, "periods": _periods}
