import io
import itertools
import time
import wave
from contextlib import closing

import numpy as np
import pytest

from edgeaad.dsp import SerialDsp
from edgeaad.errors import InputError
from edgeaad.simulation import mix
from edgeaad.simulation.dsp import VirtualDsp
from support.waiting import wait_until


def read_wav(file):
    with wave.open(file) as wav:
        assert (wav.getnchannels(), wav.getsampwidth(), wav.getframerate()) == (1, 2, 8000)
        return np.frombuffer(wav.readframes(wav.getnframes()), np.int16)


def mixed(blocks, moves):
    file = io.BytesIO()
    with closing(mix.MixWriter(file, blocks, 8000, (1, 1))) as writer:
        for seconds, gains in moves:
            writer.mix_until(seconds, gains)
    file.seek(0)
    return read_wav(file)


def test_it_ramps_to_its_own_limit_at_its_own_slew():
    with (
        VirtualDsp(3, speed=4, limit_db=9) as device,
        SerialDsp(device.port, 3, hold=60) as dsp,
    ):
        dsp.set_gains([-20, 0, -3])
        wait_until(lambda: device.gains_db == device.target_db == (-9, 0, -3))
        assert dsp.hello.slew_db_per_s == 24
    times, gains = device.history
    assert gains[0].tolist() == [0, 0, 0]
    assert gains.min(axis=0).tolist() == [-9, 0, -3]
    assert np.all(np.abs(np.diff(gains[:, 0])) <= 24 * (np.diff(times) + 0.001) + 0.01)


def test_the_mix_glides_between_gains_however_the_audio_is_split():
    audio = np.random.default_rng(0).integers(-(2**15), 2**15, (8000, 2), np.int16)
    moves = [(0, (1, 1)), (0.25, (1, 0.25)), (0.25, (1, 0.25)), (0.5, (0.5, 1)), (2.5, (0.5, 1))]
    ends = np.arange(1, 8001) / 8000
    gains = [np.interp(ends, [t for t, _ in moves], [g[k] for _, g in moves]) for k in (0, 1)]
    expected = (audio * np.transpose(gains)).mean(axis=1)
    np.testing.assert_allclose(mixed(np.split(audio, [0, 1, 2777]), moves), expected, atol=0.501)


def test_talkers_at_full_scale_do_not_clip():
    loud = np.repeat([[1.0], [-1.0], [0.75]], 2, axis=1)
    np.testing.assert_allclose(mixed([loud], [(1, (1, 1))]), [32767, -32768, 24576], atol=1)


def test_an_endless_mix_ends_when_the_file_is_full(monkeypatch, caplog):
    monkeypatch.setattr(mix, "MAX_WAV_SAMPLES", 9000)
    endless = itertools.repeat(np.zeros((700, 2)))
    assert len(mixed(endless, [(t, (1, 1)) for t in range(4)])) == 9000
    assert len(caplog.records) == 1


def test_the_wav_starts_when_told_and_holds_the_steered_mix(tmp_path):
    path, started_at = tmp_path / "heard.wav", None
    with VirtualDsp(speed=10) as device, SerialDsp(device.port, 2, hold=60) as dsp:
        device.write_mix(
            path, itertools.repeat(np.full((800, 2), [0, 0.5])), 8000, lambda: started_at
        )
        dsp.set_gains([0, -6])
        wait_until(lambda: device.gains_db == (0, -6))
        started_at = time.monotonic()
        time.sleep(0.1)
        dsp.close()
        wait_until(lambda: device.gains_db == (0, 0))
        before_leaving = time.monotonic()
    heard = read_wav(str(path))
    assert (before_leaving - started_at) * 80_000 - 1 <= len(heard)
    assert len(heard) <= (time.monotonic() - started_at) * 80_000 + 1
    assert heard[0] == heard.min() == round(8192 * 10 ** (-6 / 20))
    assert heard[-1] == 8192
    assert np.abs(np.diff(heard)).max() <= 1


def test_bad_audio_is_refused_and_overwrites_nothing(tmp_path):
    path = tmp_path / "heard.wav"
    path.write_bytes(b"kept")
    with VirtualDsp() as device, pytest.raises(InputError, match=r"\(n_samples, 2\)"):
        device.write_mix(path, [np.zeros((10, 3))], 8000, time.monotonic)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"kept"]


@pytest.mark.parametrize("speed", [0, -1, np.nan, np.inf])
def test_a_bad_speed_is_refused(speed):
    with pytest.raises(InputError, match="speed"):
        VirtualDsp(speed=speed)
