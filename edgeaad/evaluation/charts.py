"""Plain SVG charts. They are built as elements, so that no name in them can become markup."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement

from edgeaad.significance import Interval

WIDTH, HEIGHT = 480, 280
LEFT, RIGHT, TOP, BOTTOM = 52, 460, 12, 236
N_COLOURS = 6


def add(parent: Element, tag: str, text: str | None = None, **attributes: object) -> Element:
    """A child element. An underscore stands for a hyphen in a name, or ends `class_`."""
    named = {
        name.rstrip("_").replace("_", "-"): f"{value:.1f}"
        if isinstance(value, float)
        else f"{value}"
        for name, value in attributes.items()
    }
    child = SubElement(parent, tag, named)
    child.text = text
    return child


@dataclass(frozen=True)
class Axis:
    """It spans the `ticks` and a `margin` beyond them, in its own unit or in their logarithms."""

    title: str
    ticks: Mapping[float, str]
    logarithmic: bool = False
    margin: float = 0.0

    def share(self, value: float) -> float:
        scale = math.log if self.logarithmic else float
        low, high = scale(min(self.ticks)) - self.margin, scale(max(self.ticks)) + self.margin
        return (scale(value) - low) / (high - low)


def linear_axis(title: str, low: float, high: float, scale: float = 1) -> Axis:
    """With a few round ticks that span `low` to `high`, and show them times `scale`."""
    span = scale * (high - low) or 1
    unit = 10 ** math.floor(math.log10(span / 6))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= span / 6) / scale
    ticks = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
    return Axis(title, {tick * step: f"{tick * step * scale:g}" for tick in ticks})


def logarithmic_axis(title: str, low: float, high: float) -> Axis:
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 2)
    return Axis(title, {10.0**power: f"{10.0**power:g}" for power in powers}, logarithmic=True)


class Chart:
    def __init__(self, parent: Element, caption: str, x: Axis, y: Axis) -> None:
        figure = add(parent, "figure")
        add(figure, "figcaption", caption)
        box = f"0 0 {WIDTH} {HEIGHT}"
        self._svg = svg = add(figure, "svg", viewBox=box, role="img", aria_label=caption)
        self._legend, self._x, self._y = add(figure, "p", class_="legend"), x, y
        for value, label in y.ticks.items():
            level = self._place(min(x.ticks), value)[1]
            add(svg, "path", d=f"M{LEFT} {level:.1f}H{RIGHT}", class_="grid")
            add(svg, "text", label, x=LEFT - 6, y=level + 4, text_anchor="end")
        for value, label in x.ticks.items():
            add(svg, "text", label, x=self._place(value, min(y.ticks))[0], y=BOTTOM + 18)
        add(svg, "text", x.title, x=(LEFT + RIGHT) / 2, y=HEIGHT - 6)
        add(svg, "text", y.title, x=-(TOP + BOTTOM) / 2, y=14, transform="rotate(-90)")

    def series(self, number: int, name: str | None = None, dashed: bool = False) -> Element:
        """A group to draw in, with the `number`'s colour and a line in the legend."""
        style = f"series{number % N_COLOURS}" + " dashed" * dashed
        if name:
            add(self._legend, "span", name, class_=style)
        return add(self._svg, "g", class_=style)

    def line(self, series: Element, xs: Sequence[float], ys: Sequence[float]) -> None:
        places = [self._place(x, y) for x, y in sorted(zip(xs, ys, strict=True))]
        if len(places) == 1:  # a line needs some length to be seen
            places = [(places[0][0] + side, places[0][1]) for side in (-16, 16)]
        add(series, "polyline", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in places))

    def dot(self, series: Element, x: float, y: float, tip: str) -> None:
        across, down = self._place(x, y)
        add(add(series, "circle", cx=across, cy=down, r=3.5), "title", tip)

    def whisker(self, series: Element, x: float, interval: Interval) -> None:
        (across, low), (_, high) = (self._place(x, y) for y in interval)
        add(series, "path", d=f"M{across - 4:.1f} {low:.1f}h8m-4 0V{high:.1f}m-4 0h8")

    def _place(self, x: float, y: float) -> tuple[float, float]:
        return LEFT + self._x.share(x) * (RIGHT - LEFT), BOTTOM - self._y.share(y) * (BOTTOM - TOP)
