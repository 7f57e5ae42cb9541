"""The geometry of the report's SVG charts. The templates turn it into markup, and escape its text.

They are not drawn with Matplotlib, which needs a third of a second for each run's plot.
"""

import colorsys
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

LEFT, RIGHT, TOP, BOTTOM = 56, 388, 12, 240
_MAX_DECADES = 12
# Hue and saturation of blue, magenta, teal, violet and brown. Green, amber, red and grey are the verdicts'.
_HUES = ((213, 0.80), (320, 0.70), (185, 0.85), (265, 0.75), (22, 0.30))
_LIGHTNESS = (0.50, 0.66, 0.38, 0.58, 0.44)
# Outlines around a centre, for all marks but the circle.
_OUTLINES = (None, "m-3.5-3.5h7v7h-7z", "m0-5 4.6 8h-9.2z", "m0-5 5 5-5 5-5-5z")
_DASHES = ("", "7 3", "2 2", "9 2 2 2")


@dataclass(frozen=True)
class Style:
    """A row's look. Neighbours differ in shape too, since no twenty colours are all easy to tell apart."""

    colour: str
    outline: str | None = None
    dashes: str = ""
    key: str = ""
    """What ties a row's marks to its line of the table."""


def style_of(index: int) -> Style:
    turn, place = divmod(index, len(_HUES))
    hue, saturation = _HUES[place]
    lightness = _LIGHTNESS[turn % len(_LIGHTNESS)] * (0.8 if place == 2 else 1)
    hue += 4 * (turn // len(_LIGHTNESS) % 4)
    colour = "".join(
        f"{round(255 * part):02x}" for part in colorsys.hls_to_rgb(hue / 360, lightness, saturation)
    )
    return Style(f"#{colour}", _OUTLINES[index % 4], _DASHES[index % 4], f"r{index}")


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    logarithmic: bool = False

    def share(self, value: float) -> float:
        """How far along the axis a value lies. One beyond an end is drawn at that end."""
        value = min(max(value, self.low), self.high)
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    style: Style
    title: str
    link: str | None = None
    span: tuple[float, float] | None = None
    """The ends of its error bar."""
    label: str = ""
    """Written above it."""


@dataclass(frozen=True)
class Line:
    points: Sequence[tuple[float, float]]
    style: Style
    title: str = ""


@dataclass(frozen=True)
class Band:
    left: float
    right: float
    low: float
    high: float


@dataclass
class Chart:
    title: str
    x: Axis
    y: Axis
    note: str = ""
    dots: list[Dot] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    bands: list[Band] = field(default_factory=list)

    def across(self, value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * self.x.share(value), 1)

    def up(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * self.y.share(value), 1)


def linear_axis(label: str, high: float) -> Axis:
    high = min(max(high, 1e-100), 1e100)
    decade = 10 ** math.floor(math.log10(high / 5))
    step = next(size * decade for size in (1, 2, 5, 10) if high / (size * decade) <= 5)
    count = math.ceil(high / step)
    return Axis(label, 0, count * step, [(n * step, f"{n * step:.4g}") for n in range(count + 1)])


def log_axis(label: str, values: Sequence[float], floor: float, ceiling: float = 1e100) -> Axis:
    exponents = [math.log10(min(max(value, floor), ceiling)) for value in values]
    low = math.floor(min(exponents))
    high = min(max(math.ceil(max(exponents)), low + 1), low + _MAX_DECADES)
    ticks = [(10.0**n, f"{10.0**n:g}".replace("+0", "")) for n in range(low, high + 1, 1 + (high - low) // 7)]
    return Axis(label, 10.0**low, 10.0**high, ticks, logarithmic=True)
