"""Stimulus reconstruction with no labels (Geirnaert, Francart and Bertrand 2021).

The decoder labels each segment, is refitted to those labels, and so on until they stay put.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeaad.decoders.features import condition
from edgeaad.decoders.reconstruction import LabelFree
from edgeaad.decoders.statistics import cross_sums, parts_of, total
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.files.recording import Recording
from edgeaad.native.binding import Floats, Int64

SEGMENT_S, SOFT_PIECES = 60, 6  # soft labels measure a score's spread on a segment's pieces
MAX_ROUNDS = 10
PRIOR_SHARE = 1 / 3
STARTS, LABELLINGS = ("sum", "random"), ("unbiased", "hard", "soft")


@dataclass(frozen=True, eq=False)
class Segments:
    """`crosses` stands in for the cross sums of `statistics`, for each piece of a segment and each
    talker, (n_pieces, n_talkers, n_weights). `powers` is the envelopes' sums of squares."""

    statistics: Int64
    crosses: Floats
    powers: Floats


class UnsupervisedReconstruction(LabelFree[Segments]):
    """Learns from the envelopes or audio alone.

    It `start`s from the "sum" of the envelopes, from a "random" decoder, or from the `prior`: other
    listeners' model, which then also keeps a third of the weight. The `labelling` of a segment is
    by a decoder fitted to all the others ("unbiased"), so that a wrong label cannot confirm itself,
    or by the one decoder: outright ("hard"), or in shares that follow its confidence ("soft").
    """

    def __init__(self, *, start: str = "sum", labelling: str = "unbiased", **settings: Any) -> None:
        super().__init__(**settings)
        if start not in STARTS or labelling not in LABELLINGS:
            raise InputError(f"the start is one of {STARTS}, and the labelling one of {LABELLINGS}")
        self.start, self.labelling = start, labelling

    @property
    def _n_pieces(self) -> int:
        return SOFT_PIECES if self.labelling == "soft" else 1

    def summarise(self, recording: Recording) -> Segments:
        self._check_talkers(recording)
        branch, n = self.branch_for(recording.channels), len(recording.channels)
        rows = condition(recording, None, branch.front_end, with_audio=True).usable_rows()
        statistics = self._statistics(recording.channels, [(0, rows)])
        n_segments = max(round(len(rows) / (SEGMENT_S * branch.front_end.rate)), 1)
        crosses, powers, start = [], [], 0
        for heard in np.array_split(rows[:, 0, n:], n_segments * self._n_pieces):
            crosses.append(cross_sums(heard, rows[start:, 0, :n], branch.n_lags))
            powers.append(np.square(heard.T, dtype=float, order="C").sum(axis=1) + 1)
            start += len(heard)
        shape = len(crosses), recording.n_talkers, -1
        return Segments(statistics, np.reshape(crosses, shape), np.array(powers))

    def build(self, channels: Sequence[str], summaries: Sequence[Segments], window: float) -> Model:
        if len({summary.powers.shape[1] for summary in summaries}) > 1:
            raise InputError("without labels, all recordings need the same number of talkers")
        statistics = total(summary.statistics for summary in summaries)
        pieces = np.concatenate([summary.crosses for summary in summaries])
        powers = np.concatenate([summary.powers for summary in summaries])
        crosses = self._by_segment(pieces)
        prior = self._prior_cross(channels)

        def with_prior(cross: Floats) -> Floats:
            if prior is None:
                return cross
            scale = np.linalg.norm(cross) / np.linalg.norm(prior)
            mixed: Floats = (1 - PRIOR_SHARE) * cross + PRIOR_SHARE * scale * prior
            return mixed

        def solve(each: Iterable[Floats]) -> Floats:
            mixed = np.array([with_prior(cross) for cross in each])
            return self._solve_each(channels, statistics, mixed).astype(float)

        shares = np.full(crosses.shape[:2], 1 / crosses.shape[1])
        if prior is not None or self.start == "random":
            random = 2**30 * np.random.default_rng(0).random(len(crosses[0, 0]))
            first = self._solve_for(channels, statistics, random if prior is None else prior)
            shares = _winners(
                self._by_segment(pieces @ np.asarray(first.weights, float))
                / np.sqrt(self._by_segment(powers))
            )
        for _ in range(MAX_ROUNDS if len(crosses) > 1 else 0):
            taught = np.einsum("sk,skw->sw", shares, crosses)
            before, shares = shares, self._relabel(solve, taught, pieces, powers)
            if np.allclose(shares, before, atol=0.01):
                break
        taught = with_prior(np.einsum("sk,skw->w", shares, crosses))
        return self._solve_for(channels, statistics, taught)

    def _relabel(
        self,
        solve: Callable[[Iterable[Floats]], Floats],
        taught: Floats,
        pieces: Floats,
        powers: Floats,
    ) -> Floats:
        """Each talker's share of each segment. The scores are correlations but for the length of
        the reconstruction, which all talkers have in common."""
        whole, lengths = taught.sum(axis=0), np.sqrt(self._by_segment(powers))
        if self.labelling == "unbiased":
            decoders = solve(whole - own if np.any(whole - own) else whole for own in taught)
            return _winners(np.einsum("skw,sw->sk", self._by_segment(pieces), decoders) / lengths)
        products = pieces @ solve([whole])[0]
        scores = self._by_segment(products) / lengths
        if self.labelling == "hard":
            return _winners(scores)
        piece_scores = (products / np.sqrt(powers)).reshape(len(scores), SOFT_PIECES, -1)
        variance = piece_scores.var(axis=1, ddof=1).mean()
        lead = np.mean(np.diff(np.sort(scores)[:, -2:]))
        odds = np.exp((scores - scores.max(axis=1, keepdims=True)) * lead / variance)
        shares: Floats = odds / odds.sum(axis=1, keepdims=True)
        return shares

    def _by_segment(self, pieces: Floats) -> Floats:
        segments: Floats = pieces.reshape(-1, self._n_pieces, *pieces.shape[1:]).sum(axis=1)
        return segments

    def _prior_cross(self, channels: Sequence[str]) -> Floats | None:
        prior = self._prior_on(channels)
        if prior is None:
            return None
        return (
            parts_of(prior.statistics, prior.branch.n_lags, len(channels))
            .cross.ravel()
            .astype(float)
        )


def _winners(scores: Floats) -> Floats:
    shares: Floats = np.eye(scores.shape[1])[scores.argmax(axis=1)]
    return shares
