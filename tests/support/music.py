"""A listener who follows a synthetic band plainly, and their model, made once for all tests."""

from functools import cache

from edgeaad import Music
from edgeaad.simulation.band import AUDIO_FS, play
from edgeaad.simulation.music import MusicListener

NAMES = "flute", "piano", "drums"


def keen_trial(names, seconds, attended=0, *, piece=1, **settings):
    listener = MusicListener(strength=12, n_channels=6)
    for _ in range(piece):  # each piece gets noise of its own
        listener.stream()
    stems = {name: play(name, seconds, piece) for name in names}
    return listener.hear(stems, AUDIO_FS, seconds, attended=attended, **settings)


@cache
def keen_solos():
    return [keen_trial([name], 20, piece=10 + i) for i, name in enumerate(NAMES)]


@cache
def keen_model(feature="gammatone"):
    """Only the default one can separate."""
    decoder, solos = Music(feature=feature), keen_solos()
    if feature == "gammatone":
        return decoder.fit(solos).model_
    return decoder.build(solos[0].channels, list(map(decoder.summarise, solos)), 1)
