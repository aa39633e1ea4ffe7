import argparse
import json
from contextlib import closing
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from edgeaad import (
    Csp,
    Engine,
    InputError,
    Recording,
    Rgc,
    cross_validate,
    load_model,
    load_recording,
)
from edgeaad.commands import main, run
from edgeaad.commands.config import apply_config
from edgeaad.files.model import Model
from edgeaad.files.state import StateFile

FS, CHANNELS = 64, tuple("ABCDEFGH")
both = pytest.mark.parametrize("decoder", [Csp, Rgc])


def facing(direction, seconds=20, *, seed=0, lean=2.0, gains=1.0):
    """Noise that is `lean` times as loud on the channel of the attended direction."""
    labels = np.broadcast_to(direction, seconds * FS)
    eeg = np.random.default_rng([seed, labels[0]]).normal(0, 10, (len(labels), len(CHANNELS)))
    eeg[np.arange(len(labels)), labels] *= lean
    return Recording(eeg * gains, FS, CHANNELS, direction=labels)


@cache
def model_of(decoder, n_directions=2, lean=2.0, seconds=20):
    trials = [facing(k, seconds, seed=s, lean=lean) for s in (1, 2) for k in range(n_directions)]
    return decoder().fit(trials).model_


def share_of(direction, decisions):
    return np.mean([d.direction == direction for d in decisions])


@both
@pytest.mark.parametrize("n_directions", [2, 3, 8])
def test_each_direction_is_told_from_the_rest(decoder, n_directions):
    model = Model.from_bytes(model_of(decoder, n_directions).to_bytes())
    for direction in range(n_directions):
        decisions = Engine(model, FS).process(facing(direction).eeg)[2:]
        assert share_of(direction, decisions) > 0.9
        assert len(decisions[-1].p_direction) == n_directions


@both
def test_replay_maps_a_direction_to_its_talker(decoder, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model_of(decoder, 3).save("m.eaad")
    facing(2, 40).save("trial.npz")
    for option, gains in [("--directions=2,0,1", [0, -12, -12]), ("--directions=1,2", [-12, 0])]:
        assert main(["replay", "trial.npz", "--model=m.eaad", option, "--json"]) == 0
        last = json.loads(capsys.readouterr().out.splitlines()[-1])
        assert (last["direction"], last["talker"]) == (2, np.argmax(gains))
        assert last["gains_db"] == pytest.approx(gains, abs=0.1)


@pytest.mark.parametrize(("n_misleading", "proven"), [(0, True), (2, False)])
def test_train_judges_a_direction_model_by_whole_trials(tmp_path, capsys, n_misleading, proven):
    trials = [facing(i % 2, seed=i) for i in range(8)]
    trials[:n_misleading] = [replace(t, direction=1 - t.direction) for t in trials[:n_misleading]]
    for i, trial in enumerate(trials):
        trial.save(tmp_path / f"trial{i}.npz")
    assert main(["train", str(tmp_path), "-o", str(tmp_path / "m.eaad"), "--json"]) == 0
    held_out = json.loads(capsys.readouterr().out)["validation"]
    assert held_out["accuracy"] > 0.65  # far above what as many independent windows reach
    assert held_out["beats_chance"] == proven != load_model(tmp_path / "m.eaad").branch.unproven
    assert Csp().fit(trials).model_.branch.unproven != proven


def test_with_few_trials_each_must_be_right_and_there_is_a_warning(caplog):
    trials = [facing(i % 2, seed=i) for i in range(4)]
    odd_one = Csp().fit([*trials, replace(facing(1, 8, seed=9), direction=np.zeros(8 * FS, int))])
    assert odd_one.validation_.accuracy > 0.8
    assert odd_one.model_.branch.unproven
    assert not caplog.text
    assert not Csp().fit(trials).model_.branch.unproven
    assert "may steer by drift" in caplog.text


@pytest.mark.parametrize("directions", [(0, 1), (0, 1, 0), (0, 0, 0, 0, 0, 1)])
def test_a_direction_that_was_not_held_out_twice_proves_nothing(directions):
    model = Csp().fit([facing(k, 8, seed=i) for i, k in enumerate(directions)]).model_
    decisions = Engine(model, FS).process(facing(0, 60).eeg)[2:]
    assert share_of(0, decisions) > 0.9
    assert {(d.status, *d.gains_db) for d in decisions} == {("no-evidence", 0, 0)}


@pytest.mark.parametrize("lean", [1.0, 2.0])
def test_a_lone_recording_is_validated_on_its_stretches(lean):
    decoder = Csp().fit(facing(np.arange(80 * FS) // (10 * FS) % 2, 80, lean=lean))
    assert decoder.validation_.n_trials == 8
    assert decoder.model_.branch.unproven == (lean == 1)


def test_pauses_do_not_make_several_trials_of_one():
    cued = np.arange(40 * FS) // (5 * FS) % 2 == 0
    trials = [replace(facing(k, 40), direction=np.where(cued, k, -1)) for k in (0, 1)]
    assert Csp().fit(trials).model_.branch.unproven


def test_five_directions_in_turn_are_validated():
    assert Csp().fit([facing(i % 5, 8, seed=i) for i in range(10)]).validation_.beats_chance


def test_train_says_that_it_will_not_steer_and_can_be_overruled(tmp_path, capsys, caplog):
    for direction in (0, 1):
        facing(direction, 8).save(tmp_path / f"{direction}.npz")
    for options in ([], ["--steer-unproven"]):
        assert main(["train", str(tmp_path), "-o", str(tmp_path / "m.eaad"), *options]) == 0
        assert load_model(tmp_path / "m.eaad").branch.unproven != bool(options)
    assert "will not steer" in capsys.readouterr().err + caplog.text


def test_a_fold_that_lacks_a_direction_is_not_scored():
    assert Csp().fit([facing(k) for k in range(3)]).validation_ is None


def test_a_config_file_places_the_talkers(tmp_path):
    (tmp_path / "room.toml").write_text("directions = [2, 0, 1]")
    parser = argparse.ArgumentParser()
    run.configure(parser)
    args = parser.parse_args([])
    apply_config(tmp_path / "room.toml", parser, args)
    assert list(args.directions) == [2, 0, 1]


@both
def test_the_posterior_is_as_sure_as_it_is_right(decoder):
    model = model_of(decoder, lean=1.12, seconds=100)
    right, sure = [], []
    for direction in (0, 1):
        decisions = Engine(model, FS).process(facing(direction, 300, lean=1.12).eeg)[2:]
        right.append(share_of(direction, decisions))
        sure += [max(d.p_direction) for d in decisions]
    assert 0.6 < np.mean(right) < 0.85
    assert np.mean(sure) == pytest.approx(np.mean(right), abs=0.06)


@pytest.mark.parametrize("direction", [0, 1])
def test_rgc_does_without_an_electrode_that_it_leans_on(direction):
    eeg = facing(direction, 60).eeg.copy()
    eeg[10 * FS + 20 :, 0] = 0
    decisions = Engine(model_of(Rgc), FS).process(eeg)[12:]
    assert share_of(direction, decisions) > 0.9
    assert decisions[-1].talker == direction


def test_rgc_does_not_steer_on_eeg_unlike_its_training():
    eeg = facing(0, 40).eeg
    decisions = Engine(model_of(Rgc), FS).process(eeg + 10 * eeg[:, 3:4])
    assert {d.status for d in decisions} == {"no-evidence"}


def test_rgc_decides_alike_however_the_stream_is_split(isa):
    eeg, engine = facing(1).eeg, Engine(model_of(Rgc), FS, hop=2.5, isa=isa)
    split = [d for block in np.array_split(eeg, 37) for d in engine.process(block)]
    whole = Engine(model_of(Rgc), FS, hop=2.5).process(eeg)
    assert [d.to_dict() for d in split] == [d.to_dict() for d in whole]


def test_rgc_learns_from_fewer_windows_than_features_and_a_dead_channel():
    gains = np.arange(len(CHANNELS)) != 5
    decoder = Rgc().fit([facing(k, 30, seed=1, gains=gains) for k in (0, 1)], window=5)
    assert all((decoder.predict(facing(k, gains=gains), 5) == k).all() for k in (0, 1))


def test_the_bias_update_recentres_a_new_listener_and_is_kept():
    model = model_of(Csp, lean=1.3)
    labels = np.arange(1800 * FS) // (30 * FS) % 2
    eeg = facing(labels, 1800, lean=1.3, gains=np.array([1.6, 1, 1, 1, 1, 1, 1, 1])).eeg

    def accuracy(engine, seconds):
        chosen = [d.direction for d in engine.process(eeg[: seconds * FS])]
        return np.mean((chosen == labels[: seconds * FS : FS])[-240:])

    fixed, adapting = Engine(model, FS), Engine(model, FS, adapt=True)
    assert accuracy(fixed, 240) < 0.75
    assert accuracy(adapting, 1800) > 0.85
    assert accuracy(Engine(Model.from_bytes(adapting.model.to_bytes()), FS), 240) > 0.85
    assert fixed.model.to_bytes() == model.to_bytes()
    assert Csp(adapt_bias=True).adapts


def test_attention_to_one_side_fades_from_the_scores_in_ten_minutes():
    model, eeg = model_of(Csp), facing(0, 630).eeg
    fixed, adapting = (
        np.mean([d.scores[0] for d in Engine(model, FS, adapt=adapt).process(eeg)[-60:]])
        for adapt in (False, True)
    )
    assert adapting / fixed == pytest.approx(np.exp(-1), abs=0.03)


def test_the_bias_learns_nothing_from_eeg_unlike_the_training():
    model = model_of(Csp, lean=1.3)
    engine = Engine(model, FS, adapt=True)
    engine.process(facing(0, gains=np.array([8, 0.2, 1, 1, 1, 1, 1, 1])).eeg)
    assert engine.model.to_bytes() == model.to_bytes()


def test_a_state_takes_csp_and_refuses_rgc(tmp_path):
    with closing(StateFile(tmp_path / "state")) as state:
        engine = Engine(state.resume(model_of(Csp), CHANNELS), FS, adapt=True)
        engine.process(facing(0).eeg)
        state.save(engine.model)
    with closing(StateFile(tmp_path / "state")) as state:
        resumed = state.resume(model_of(Csp), CHANNELS)
        with pytest.raises(InputError, match="nothing to keep"):
            state.resume(model_of(Rgc), CHANNELS)
    np.testing.assert_array_equal(resumed.classifier, engine.model.classifier)
    assert (resumed.classifier != model_of(Csp).classifier).any()


@pytest.mark.parametrize(
    ("decoder", "directions", "window", "message"),
    [
        (Csp(), (0, 2), 1, "direction 1"),
        (Csp(n_filters=7), range(7), 1, "6 at most"),
        (Rgc(), (0, 1), 10, "4 windows"),
    ],
)
def test_training_says_what_is_missing(decoder, directions, window, message):
    with pytest.raises(InputError, match=message):
        decoder.fit(map(facing, directions), window)


def test_rgc_cannot_adapt_and_takes_one_band():
    model = model_of(Rgc)
    with pytest.raises(InputError, match="cannot adapt"):
        Engine(model, FS, adapt=True)
    two_bands = replace(model.branch.front_end, bands=((1, 4), (12, 30)))
    with pytest.raises(InputError):
        replace(model, branch=replace(model.branch, front_end=two_bands)).to_bytes()


def test_rgc_tells_imagined_hands_from_feet(real_data):
    runs = map(load_recording, sorted((real_data / "motor-imagery").rglob("*.npz")))
    assert cross_validate(Rgc(), runs, [1]).accuracy[0] >= 0.79  # pyRiemann's, less 3 points
