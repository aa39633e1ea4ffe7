"""An evaluation in words and rows, for the terminal and for the report alike."""

from collections.abc import Sequence

from edgeaad.evaluation.controls import WITHIN_TRIAL
from edgeaad.evaluation.results import Accuracy, DecoderResult, Evaluation
from edgeaad.files.text import printable

Row = list[str]
MARK = "*"
SWITCH_COLUMNS = "delay", "steady", "false switches a minute", "benefit"


def heading(name: str, windows: Sequence[float]) -> Row:
    return [name, *(f"{window:g} s" for window in windows), "MESD"]


def accuracy_row(name: str, result: Accuracy) -> Row:
    cells = [
        f"{share:.1%}{MARK if share > threshold else ' '} ({100 * low:.0f}-{100 * high:.0f})"
        for share, (low, high), threshold in zip(
            result.accuracy, result.interval, result.threshold, strict=True
        )
    ]
    name = printable(name) + " (INFLATED)" * result.inflated
    return [name, *cells, "-" if result.mesd is None else f"{result.mesd:.1f} s"]


def decoder_rows(result: DecoderResult) -> list[Row]:
    listeners = [accuracy_row(name, listener) for name, listener in result.listeners.items()]
    threshold = ["chance threshold", *(f"{share:.1%}" for share in result.threshold), ""]
    return [*listeners, accuracy_row("mean", result), threshold]


def control_rows(result: DecoderResult) -> list[Row]:
    return [accuracy_row(control, found) for control, found in result.controls.items()]


def switch_rows(result: DecoderResult) -> list[Row]:
    return [
        [
            name,
            f"{s.delay:.1f} s",
            f"{s.steady:.1%}",
            f"{s.false_per_minute:.2f}",
            f"{s.benefit_db:.1f} dB",
        ]
        for name, s in (result.switches or {}).items()
    ]


def channel_rows(result: DecoderResult) -> list[Row]:
    """Each listener's best channels, and the share of folds for those not chosen in all."""
    return [
        [printable(name), printable(", ".join(map(_chosen, listener.best_channels.items())))]
        for name, listener in result.listeners.items()
        if listener.best_channels
    ]


def _chosen(channel_and_share: tuple[str, float]) -> str:
    channel, share = channel_and_share
    return channel if share == 1 else f"{channel} ({share:.0%})"


def notes(evaluation: Evaluation) -> list[str]:
    lines = [
        f"One {evaluation.split} left out at a time. In brackets: 95 % confidence intervals.",
        f"{MARK} Above the chance threshold, which independent guesses pass 1 time in 40.",
    ]
    results = evaluation.decoders.values()
    if len(next(iter(results)).listeners) > 1:
        lines.append("Beside each mean is the listeners' median MESD.")
    if any(result.adaptation for result in results):
        lines.append("A decoder that teaches itself is scored in order, before each update.")
    if any(threshold == 1 for result in results for threshold in result.threshold):
        lines.append("A threshold of 100 % means too few trials or windows to prove anything.")
    if (every := evaluation.switch_every) and any(result.switches for result in results):
        hop = min(evaluation.windows)
        lines.append(f"Switch test: the talkers' {hop:g} s scores trade places every {every:g} s.")
    elif every:
        lines.append(f"No switch test: it takes {2 * every:g} s of scores for two talkers' audio.")
    if evaluation.side_information:
        lines.append("Decoders that need no labels started from the other listeners' model.")
    if any(result.inflated for result in results):
        lines.append("INFLATED: held-out audio recurred in training, which may have raised these.")
    if any(WITHIN_TRIAL in result.controls for result in results):
        lines.append(
            f"{WITHIN_TRIAL} trains on the trials that it scores: never report it as accuracy."
        )
    return lines


def as_text(evaluation: Evaluation) -> str:
    blocks = []
    for name, result in evaluation.decoders.items():
        rows = [heading(name, evaluation.windows), *decoder_rows(result)]
        blocks.append(aligned(rows + control_rows(result)))
        if switches := switch_rows(result):
            blocks.append(aligned([[f"{name}, tracker", *SWITCH_COLUMNS], *switches]))
        if chosen := channel_rows(result):
            blocks.append(aligned([[name, "best channels"], *chosen]))
    return "\n\n".join([*blocks, "\n".join(notes(evaluation))])


def aligned(rows: Sequence[Row]) -> str:
    widths = [max(map(len, column)) + 3 for column in zip(*rows, strict=True)]
    return "\n".join("".join(map(str.ljust, row, widths)).rstrip() for row in rows)
