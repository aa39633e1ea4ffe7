"""The attended instrument: a backward model for each instrument and feature, learned from solos."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from edgeaad.decoders.base import same_channels
from edgeaad.decoders.features import Labels, condition
from edgeaad.decoders.reconstruction import BackwardModel
from edgeaad.decoders.statistics import cross_sums, total
from edgeaad.decoders.validation import VALIDATION_WINDOW, Validation, validation_of
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.native.binding import Floats, Int64
from edgeaad.native.features import FEATURES
from edgeaad.native.model import Kind
from edgeaad.native.music import Instrument, pack, solve_filters
from edgeaad.separation.atoms import learn_atoms

DEFAULT_FEATURE = "gammatone"
OTHERS_SHARE = 0.5


class Solo(NamedTuple):
    """`statistics` as for reconstruction, and `crosses`, (n_features, n_lags * n_channels)."""

    instrument: str
    statistics: Int64
    crosses: Floats


class Music(BackwardModel[Solo | None]):
    """Learns from solos, which are recordings with one of `sources`. Ensembles with `attended`
    labels only validate it. `feature` is "gammatone", "mel", "magnitude" or "envelope".

    The cortex answers all instruments much alike, and solos are short, so the other instruments'
    count half towards each decoder, unless `own_solos_only`.
    """

    def __init__(
        self, *, feature: str = DEFAULT_FEATURE, own_solos_only: bool = False, **settings: Any
    ) -> None:
        super().__init__(**settings)
        if feature not in FEATURES:
            raise InputError(f"there is no feature {feature!r}; choose from {', '.join(FEATURES)}")
        self.feature, self.own_solos_only = feature, own_solos_only

    def labels(self, recording: Recording) -> Labels:
        if recording.audio is None or len(recording.sources or ()) != recording.audio.shape[1]:
            raise InputError(
                "the music decoder needs `audio` with a column for each instrument, and their "
                "names in `sources`"
            )
        if recording.attended is not None:
            return recording.attended
        return np.full(len(recording.eeg), 0 if is_solo(recording) else UNKNOWN)

    def summarise(self, recording: Recording) -> Solo | None:
        labels, n = self.labels(recording), len(recording.channels)
        if not is_solo(recording):
            return None
        branch, n_features = self.branch_for(recording.channels), FEATURES[self.feature]
        conditioned = condition(
            recording, labels, branch.front_end, with_audio=True, n_features=n_features
        )
        crosses = np.zeros((n_features, branch.n_lags, n))
        for _, rows in conditioned.runs():
            crosses += cross_sums(rows[:, 0, n:], rows[:, 0, :n], branch.n_lags)
        statistics = self._statistics(recording.channels, conditioned.runs())
        return Solo(_name(recording), statistics, crosses.reshape(n_features, -1))

    def build(
        self, channels: Sequence[str], summaries: Sequence[Solo | None], window: float
    ) -> Model:
        """Without the atoms, which only separation needs."""
        return self._model(channels, *self._instruments(channels, summaries))

    def fit(self, recordings: Iterable[Recording] | Recording, window: float = 1.0) -> Self:
        trials = same_channels(recordings)
        channels, solos = trials[0].channels, list(filter(is_solo, trials))
        instruments, statistics = self._instruments(channels, list(map(self.summarise, trials)))
        for index, instrument in enumerate(instruments):
            own = [solo for solo in solos if _name(solo) == instrument.name]
            instruments[index] = instrument._replace(atoms=learn_atoms(own))
        model = self._model(channels, instruments, statistics)
        return self._keep(model, self._on_ensembles(model, trials))

    def _on_ensembles(self, model: Model, trials: list[Recording]) -> Validation | None:
        """Those of known instruments, in passages that no solo holds."""
        heard = {trial.stimulus for trial in trials if is_solo(trial) and trial.stimulus}
        fresh = [
            trial
            for trial in trials
            if not (is_solo(trial) or trial.stimulus in heard)
            and {name.casefold() for name in trial.sources or ()} <= set(model.instruments)
        ]
        scored = [self.score(model, trial, VALIDATION_WINDOW) for trial in fresh]
        return validation_of(scored, [1 / trial.n_talkers for trial in fresh])

    def _instruments(
        self, channels: Sequence[str], summaries: Sequence[Solo | None]
    ) -> tuple[list[Instrument], Int64]:
        """The EEG's covariance is mostly noise, so all solos together estimate it best."""
        solos = [solo for solo in summaries if solo]
        if not solos:
            raise InputError(
                "the music decoder learns from solos, and there is none: a solo is a recording "
                "with one column of `audio` and its name in `sources`"
            )
        statistics = total(solo.statistics for solo in solos)
        pooled = Model(tuple(channels), self.branch_for(channels), statistics=statistics)
        everyone = total(solo.crosses for solo in solos)
        instruments = []
        for name in dict.fromkeys(solo.instrument for solo in solos):
            crosses = total(solo.crosses for solo in solos if solo.instrument == name)
            if not crosses.any():
                raise InputError(f"no solo of {name!r} has both sound and EEG that varies (in µV)")
            if not self.own_solos_only:
                crosses += OTHERS_SHARE * (everyone - crosses)
            instruments.append(Instrument(name, *solve_filters(pooled, crosses)))
        return instruments, statistics

    def _model(
        self, channels: Sequence[str], instruments: Sequence[Instrument], statistics: Int64
    ) -> Model:
        branch = replace(
            self.branch_for(channels),
            kind=Kind.MUSIC,
            n_filters=FEATURES[self.feature],
            n_classes=len(instruments),
        )
        return Model(tuple(channels), branch, *pack(instruments), statistics)


def is_solo(recording: Recording) -> bool:
    return len(recording.sources or ()) == 1


def _name(solo: Recording) -> str:
    return "".join(solo.sources or ()).casefold()
