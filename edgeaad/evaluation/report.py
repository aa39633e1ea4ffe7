"""An evaluation as one HTML page, which runs no script and fetches nothing."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import numpy as np

from edgeaad.errors import InputError
from edgeaad.evaluation import tables
from edgeaad.evaluation.charts import Axis, Chart, add, linear_axis, logarithmic_axis
from edgeaad.evaluation.results import DecoderResult, Evaluation
from edgeaad.files.atomic import StrPath, check_writable, replacing
from edgeaad.files.text import printable

OPENING = b"<!doctype html>\n<!-- edgeaad evaluation -->\n"
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
MAX_STEPS = 20  # of an adaptation curve; single minutes of a long session would show only noise


def check_report_path(path: StrPath) -> None:
    """A report replaces an earlier one, and no other kind of file."""
    check_writable(path)
    if Path(path).exists():
        with Path(path).open("rb") as file:
            if file.read(len(OPENING)) not in (OPENING, b""):
                raise InputError(f"{path} exists and is not a report; choose another name")


def write_report(evaluation: Evaluation, path: StrPath, title: str = "Evaluation") -> None:
    check_report_path(path)
    page = Element("html", lang="en")
    _head(add(page, "head"), printable(title))
    body = add(page, "body")
    add(body, "h1", printable(title))
    _overview(body, evaluation)
    for name, result in evaluation.decoders.items():
        _details(body, printable(name), result, evaluation)
    with replacing(path) as file:
        file.write(OPENING + tostring(page, "unicode", method="html").encode())


def _head(head: Element, title: str) -> None:
    add(head, "meta", charset="utf-8")
    add(head, "meta", http_equiv="Content-Security-Policy", content=POLICY)
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "link", rel="icon", href="data:,")
    add(head, "title", title)
    add(head, "style", files("edgeaad.evaluation").joinpath("report.css").read_text())


def _overview(body: Element, evaluation: Evaluation) -> None:
    results = {printable(name): result for name, result in evaluation.decoders.items()}
    rows = [tables.accuracy_row(name, result) for name, result in results.items()]
    _table(body, "Mean accuracy", [tables.heading("decoder", evaluation.windows), *rows])
    notes = add(body, "ul", class_="notes")
    for note in tables.notes(evaluation):
        add(notes, "li", note)
    charts = add(body, "div", class_="charts")
    _accuracy_chart(charts, results, evaluation.windows)
    _mesd_chart(charts, results)
    _adaptation_chart(charts, results, evaluation.windows)


def _details(body: Element, name: str, result: DecoderResult, evaluation: Evaluation) -> None:
    add(body, "h2", name)
    heading = tables.heading("listener", evaluation.windows)
    _table(body, "Accuracy", [heading, *tables.decoder_rows(result)])
    if rows := tables.control_rows(result):
        _table(body, "Controls", [tables.heading("control", evaluation.windows), *rows])
    if rows := tables.switch_rows(result):
        _table(body, "Following a switch", [["tracker", *tables.SWITCH_COLUMNS], *rows])
    if rows := tables.channel_rows(result):
        _table(body, "Best channels", [["listener", "share of folds"], *rows]).set("class", "prose")
    if result.electrode_weights:
        figure = add(body, "figure")
        add(figure, "figcaption", "Electrode weights: where the decoded signal shows, from 0 to 1")
        weights = add(figure, "ul", class_="weights")
        for channel, weight in result.electrode_weights.items():
            item = add(weights, "li")
            add(item, "span", printable(channel), title=printable(channel))
            add(item, "meter", value=f"{weight:.3f}")
            add(item, "span", f"{weight:.2f}")


def _table(parent: Element, caption: str, rows: Sequence[tables.Row]) -> Element:
    figure = add(parent, "figure")
    add(figure, "figcaption", caption)
    table = add(figure, "table")
    heading = add(table, "tr")
    for cell in rows[0]:
        add(heading, "th", cell, scope="col")
    for name, *cells in rows[1:]:
        row = add(table, "tr")
        add(row, "th", name, scope="row")
        for cell in cells:
            add(row, "td", cell)
    return table


def _accuracy_axis(shown: Sequence[float]) -> Axis:
    return linear_axis("accuracy, %", min(shown), 1, scale=100)


def _accuracy_chart(
    parent: Element, results: Mapping[str, DecoderResult], windows: Sequence[float]
) -> None:
    x = Axis("window, s", {w: f"{w:g}" for w in windows}, logarithmic=True, margin=0.15)
    y = _accuracy_axis([min(r.chance, low) for r in results.values() for low, _ in r.interval])
    chart = Chart(parent, "Accuracy by window; dashes mark the chance threshold", x, y)
    for number, (name, result) in enumerate(results.items()):
        chart.line(chart.series(number, dashed=True), windows, result.threshold)
        series = chart.series(number, name)
        chart.line(series, windows, result.accuracy)
        for window, share, interval in zip(windows, result.accuracy, result.interval, strict=True):
            chart.whisker(series, window, interval)
            chart.dot(series, window, share, f"{name}: {share:.1%}")


def _mesd_chart(parent: Element, results: Mapping[str, DecoderResult]) -> None:
    durations = [one.mesd for r in results.values() for one in r.listeners.values() if one.mesd]
    if not durations:
        return
    x = Axis("decoder", dict(enumerate(results)), margin=0.5)
    y = logarithmic_axis("MESD, s", min(durations), max(durations))
    chart = Chart(parent, "Each listener's MESD, and the median", x, y)
    for number, result in enumerate(results.values()):
        series = chart.series(number)
        if result.mesd:
            chart.line(series, [number], [result.mesd])
        for place, (name, one) in enumerate(result.listeners.items()):
            aside = ((place + 0.5) / len(result.listeners) - 0.5) / 3
            if one.mesd:
                chart.dot(series, number + aside, one.mesd, f"{printable(name)}: {one.mesd:.1f} s")


def _adaptation_chart(
    parent: Element, results: Mapping[str, DecoderResult], windows: Sequence[float]
) -> None:
    """At the middle window length: the shortest shows little gain, and the longest much noise."""
    window = sorted(windows)[len(windows) // 2]
    curves = {
        (number, name): curve
        for number, (name, result) in enumerate(results.items())
        if (curve := _adaptation(result, windows.index(window)))
    }
    if not curves:
        return
    x = linear_axis("minutes into the session", 0, max(max(curve) for curve in curves.values()))
    y = _accuracy_axis([0.5, *(min(curve.values()) for curve in curves.values())])
    chart = Chart(parent, f"Adaptation over time, on {window:g} s windows", x, y)
    for (number, name), curve in curves.items():
        series = chart.series(number, name)
        chart.line(series, list(curve), list(curve.values()))
        for minute, share in curve.items():
            chart.dot(series, minute, share, f"{name}: {share:.1%}")


def _adaptation(result: DecoderResult, column: int) -> dict[float, float]:
    """The accuracy around each of a few times, in minutes."""
    minutes = result.adaptation or []
    width = len(minutes) // (MAX_STEPS + 1) + 1
    curve = {}
    for start in range(0, len(minutes), width):
        part = minutes[start : start + width]
        correct, counted = np.sum([(m.correct[column], m.n_windows[column]) for m in part], axis=0)
        if counted:
            curve[start + len(part) / 2] = float(correct / counted)
    return curve
