"""The engine, as users call it."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.engine.decision import Decision, Track, to_decisions
from edgeaad.engine.inputs import Counts, Inputs
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.native.binding import Int32, Isa, Mask
from edgeaad.native.decisions import RawDecisions, joined
from edgeaad.native.engine import NativeEngine
from edgeaad.native.model import Kind
from edgeaad.native.steering import MAX_TALKERS, steering_settings


class Engine:
    """Decodes one listener's stream, sampled at `fs` Hz, in blocks of any length.

    The EEG's columns are `model.channels`, in that order. Without a model, give `n_channels`, and
    the listener is learned from nothing with no labels; `adapt=True` goes on from a model so.
    For a direction model, `directions` says where each talker is; by default talker k is in k.
    For a music model, `instruments` names the one in each column of the audio.
    `audio_delay` is how much later the EEG arrives than the audio; by default, as in training.
    `n_talkers` is by default that of the first block. There is a decision every `hop` seconds (1).
    The "bayes" `method` expects attention to `dwell` so many seconds (95); "markov" is a chain of
    `n_states` (16), and `best_chain` takes that and the hop from the model. No talker is turned
    down by more than `limit_db` (12), nor faster than `slew_db_per_s` (6).
    """

    def __init__(
        self,
        model: Model | None,
        fs: float,
        *,
        n_channels: int | None = None,
        n_talkers: int | None = None,
        audio_fs: float | None = None,
        adapt: bool = False,
        audio_delay: float | None = None,
        directions: Sequence[int] | None = None,
        instruments: Sequence[str] | None = None,
        hop: float | None = None,
        method: str | None = None,
        dwell: float | None = None,
        n_states: int | None = None,
        best_chain: bool = False,
        limit_db: float | None = None,
        slew_db_per_s: float | None = None,
        isa: Isa = Isa.BEST,
    ) -> None:
        self._model = model = _starting_model(model, n_channels, audio_delay, adapt)
        self.fs, self._audio_fs, self._adapt, self._isa = fs, audio_fs, bool(adapt), isa
        self._by_direction = not model.needs_audio
        self._n_directions = model.branch.n_classes if self._by_direction else 0
        classes = None
        if instruments is not None or model.branch.kind == Kind.MUSIC:
            classes = model.find_instruments(instruments, n_talkers)
            n_talkers = len(classes)
        self._talkers_open = n_talkers is None and not self._by_direction
        if n_talkers is None:
            n_talkers = len(directions or ()) or min(model.branch.n_classes, MAX_TALKERS) or 2
        if best_chain:
            hop, n_states = _best_chain(model, hop, n_states)
        self._steering = steering_settings(
            n_talkers,
            hop=hop,
            method=method,
            dwell=dwell,
            n_states=n_states,
            limit_db=limit_db,
            slew_db_per_s=slew_db_per_s,
        )
        if self._by_direction or directions:
            classes = _placed(directions, n_talkers, self._n_directions)
        if classes:
            self._steering.directions = classes
        self._start(n_talkers)

    def _start(self, n_talkers: int) -> None:
        self._steering.n_talkers = n_talkers
        self._native = NativeEngine(self._model, self.fs, self._steering, self._adapt, self._isa)
        self._inputs = self._new_inputs()

    def _new_inputs(self) -> Inputs:
        return Inputs(self.fs, len(self.channels), self.n_talkers, self._isa, self.n_features)

    @property
    def n_talkers(self) -> int:
        return self._native.n_talkers

    @property
    def n_features(self) -> int:
        """How many envelopes it takes of each talker."""
        return self._native.n_features

    @property
    def hop(self) -> float:
        return self._native.hop

    @property
    def channels(self) -> tuple[str, ...]:
        return self._model.channels

    @property
    def needs_audio(self) -> bool:
        return not self._by_direction

    @property
    def state_bytes(self) -> int:
        """The memory that the C engine holds."""
        return self._native.state_bytes

    @property
    def model(self) -> Model:
        """The model as it is now, with all that has been learned."""
        return self._native.learned(self._model)

    def process(
        self,
        eeg: ArrayLike,
        envelopes: ArrayLike | None = None,
        *,
        audio: ArrayLike | None = None,
        audio_fs: float | None = None,
    ) -> list[Decision]:
        """Take the next block, and return the decisions that it completes.

        `eeg` is (n, n_channels) in µV. With it come `envelopes`, (n, n_talkers) in any unit, or
        `audio`, (m, n_talkers) over about the same time. NaN marks lost EEG and envelopes.
        """
        if self._by_direction:
            envelopes = audio = None
        if self._talkers_open:
            shape = np.shape(envelopes if audio is None else audio)  # type: ignore[arg-type]
            if len(shape) == 2 and shape[1] in range(3, MAX_TALKERS + 1):
                self._start(shape[1])
        if audio is None and self._inputs.takes_envelopes:
            return self._decided(
                self._native.process_floats(eeg, envelopes, self._inputs.quantizer)
            )
        stream = self._inputs.convert(
            eeg, envelopes, audio, self._audio_fs if audio_fs is None else audio_fs
        )
        return self.process_counts(*stream)

    def process_counts(self, eeg: Int32, envelopes: Int32 | None, mask: Mask) -> list[Decision]:
        """`process` for samples that are integers already, such as the aligner's."""
        heard = None if self._by_direction else envelopes
        return self._decided(self._native.process(eeg, heard, mask))

    def _decided(self, raw: RawDecisions) -> list[Decision]:
        self._talkers_open = False
        if not len(raw):
            return []
        return to_decisions(raw, self.n_talkers, self.channels, self._n_directions)

    def start_trial(self) -> None:
        """Say that the next block does not follow on from the last. What was learned stays."""
        self._native.start_trial()
        self._inputs = self._new_inputs()

    def track(self, stream: Iterable[Counts]) -> Track:
        """Run a stretch of the stream, with windows from its start, and return arrays."""
        return self.track_with([], stream)[0]

    def track_with(self, others: Sequence["Engine"], stream: Iterable[Counts]) -> list[Track]:
        """Its own `track` and then those of the `others`, which have the same bands and rates.

        It conditions the stream once for all, so the others must never run without it.
        """
        for engine in (self, *others):
            engine._native.start_window()
            engine._talkers_open = False
        natives = [engine._native for engine in others]
        blocks = [self._native.process_with(natives, *block) for block in stream]
        return [
            Track.of(joined(block[k] for block in blocks), self.n_talkers)
            for k in range(1 + len(others))
        ]


def _starting_model(
    model: Model | None, n_channels: int | None, audio_delay: float | None, adapt: bool
) -> Model:
    model = _given_or_blank(model, n_channels)
    if audio_delay is not None:
        model = model.with_delay(audio_delay)
    if adapt:
        model = model.as_seed()
        if not model.branch.kind.adapts:
            raise InputError("this kind of model cannot adapt; leave adaptation off")
    return model


def _given_or_blank(model: Model | None, n_channels: int | None) -> Model:
    if model is None:
        if n_channels is None:
            raise InputError("give a model, or n_channels to learn the listener from nothing")
        return Model.blank([str(number + 1) for number in range(n_channels)])
    if not isinstance(model, Model):
        raise InputError("the engine takes a Model: pass a file through edgeaad.load_model")
    if n_channels not in (None, len(model.channels)):
        raise InputError(f"the model has {len(model.channels)} channels, not {n_channels}")
    return model


def _placed(directions: Sequence[int] | None, n_talkers: int, n_classes: int) -> list[int]:
    if not n_classes:
        raise InputError("directions are for a direction model, and this one listens to the audio")
    placed = list(directions or range(n_talkers))
    if not len(placed) == len(set(placed) & set(range(n_classes))) == n_talkers <= MAX_TALKERS:
        raise InputError(
            f"the model knows directions 0 to {n_classes - 1}, and each of the {n_talkers} "
            f"talkers (2 to {MAX_TALKERS}) needs a different one of them"
        )
    return placed


def _best_chain(model: Model, hop: float | None, n_states: int | None) -> tuple[float, int]:
    if hop is not None or n_states is not None:
        raise InputError("the best chain sets the hop and the states, so give neither")
    if not model.branch.best_hop_ms:
        raise InputError("only a model that `edgeaad train` validated knows its best chain")
    return model.branch.best_hop_ms / 1000, model.branch.best_n_states
