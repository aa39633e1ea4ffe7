import os
import threading
from contextlib import closing
from dataclasses import replace

import pytest

from edgeaad.decoders import StimulusReconstruction
from edgeaad.errors import InputError
from edgeaad.files.boards import PIN_NAMES
from edgeaad.files.model import load_model
from edgeaad.files.state import StateFile
from support.streaming import plain_listener
from support.waiting import wait_until

FEW = PIN_NAMES[:4]


@pytest.fixture(scope="module")
def models():
    return [StimulusReconstruction().fit(plain_listener(10, s).pick(FEW)).model_ for s in (1, 2)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.eaad"


def one_run(path, seed, channels=PIN_NAMES):
    with closing(StateFile(path)) as state:
        model = state.resume(seed, channels)
        state.save(model)
    return model


def test_a_model_seeds_only_an_absent_state(path, models):
    with closing(StateFile(path)) as state:
        state.save(replace(state.resume(models[0], PIN_NAMES), weights=models[1].weights))
    for seed in models[0], None:
        assert (one_run(path, seed).weights == models[1].weights).all()
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("first", "second", "channels", "message"),
    [
        (0, 1, FEW, "did not start from this model"),
        (None, 0, FEW, "did not start from this model"),
        (0, None, PIN_NAMES[1:], "other channels"),
        (None, None, PIN_NAMES, "other channels"),
        (None, None, FEW[:3], "other channels"),
    ],
)
def test_a_state_of_something_else_is_refused(path, models, first, second, channels, message):
    seeds = dict(enumerate(models))
    one_run(path, seeds.get(first), FEW)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        one_run(path, seeds.get(second), channels)
    assert path.read_bytes() == before


@pytest.mark.parametrize("length", [0, 10, -1])
def test_a_damaged_state_is_refused_and_left_alone(path, models, length):
    one_run(path, models[0])
    path.write_bytes(cut := path.read_bytes()[:length])
    with pytest.raises(InputError, match="damaged"):
        one_run(path, models[0])
    assert path.read_bytes() == cut


def test_a_state_has_one_user_at_a_time_under_any_name(path):
    (link := path.with_name("link")).symlink_to(path)
    with closing(StateFile(path)), pytest.raises(InputError, match="another run"):
        StateFile(link)
    one_run(link, None)
    assert link.is_symlink()
    assert load_model(path).channels == PIN_NAMES


def test_saves_do_not_wait_for_the_disk_and_the_newest_wins(path, models, monkeypatch):
    disk = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: disk.wait())
    with closing(StateFile(path)) as state:
        for model in [models[0]] * 5 + [models[1]]:
            state.save(model)
        assert not path.exists()
        disk.set()
    assert path.read_bytes() == models[1].to_bytes()


def test_a_failed_save_leaves_the_old_state_and_is_tried_again(path, models, monkeypatch, caplog):
    def full(_):
        raise OSError(28, "No space left on device")

    one_run(path, models[0])
    before = path.read_bytes()
    with closing(StateFile(path)) as state:
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            state.save(models[1])
            wait_until(lambda: "No space left" in caplog.text)
        assert path.read_bytes() == before
        state.save(models[1])
    assert path.read_bytes() == models[1].to_bytes()
