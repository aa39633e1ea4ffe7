"""Draw docs/following.svg, the README's picture. It needs matplotlib."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from edgeaad import Engine, Whitened
from edgeaad.engine.inputs import stream_of
from edgeaad.simulation.listener import Listener

SWITCH_EVERY, MINUTES, SEED = 180, 12, 0
COLOURS = "#1f6fb2", "#d9730d"


def main():
    listener = Listener(SEED)
    model = Whitened().fit(listener.trial(180, attended=k % 2) for k in range(10)).model_
    trial = listener.trial(60 * MINUTES, switch_every=SWITCH_EVERY)
    track = Engine(model, trial.fs).track(stream_of(trial, True))

    figure = Figure(figsize=(9, 2.4), layout="constrained")
    axes = figure.subplots()
    for index, start in enumerate(range(0, MINUTES, SWITCH_EVERY // 60)):
        talker, end = index % 2, start + SWITCH_EVERY / 60
        axes.axvspan(start, end, color=COLOURS[talker], alpha=0.1, linewidth=0)
        axes.text((start + end) / 2, 1, f"attends to talker {talker}", ha="center")
    for talker, colour in enumerate(COLOURS):
        axes.plot(track.t / 60, track.gains_db[:, talker], color=colour, label=f"talker {talker}")
    axes.set(xlabel="minutes", ylabel="gain, dB", xlim=(0, MINUTES), ylim=(-12.5, 2.5))
    axes.set_yticks([0, -6, -12])
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        path = Path(__file__).resolve().parents[1] / "docs" / "following.svg"
        figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
