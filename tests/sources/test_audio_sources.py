import os
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import soundfile

from edgeaad.errors import InputError
from edgeaad.native.envelope import Envelope
from edgeaad.sources.audio import AudioFile, EegClock, RecordedAudio
from edgeaad.sources.envelopes import EnvelopeStream
from edgeaad.sources.portaudio import SoundCard
from support.sound_server import sound_server
from support.streaming import talkers

FS = 125.0


@pytest.mark.parametrize("audio_fs", [8000, 44100])
def test_a_file_keeps_to_the_eegs_clock_sample_for_sample(tmp_path, audio_fs):
    audio = talkers(4, audio_fs)
    soundfile.write(tmp_path / "talkers.wav", audio, audio_fs, "FLOAT")
    with closing(AudioFile(tmp_path / "talkers.wav")) as file:
        stream = EnvelopeStream(file, FS)
        assert stream.read(EegClock(0.0, 0.0)) is None
        blocks = []
        for n_eeg in (1, 2, 5, 130, 131, 499):
            blocks.append(stream.read(EegClock(n_eeg / FS, 77.0)))
            assert (blocks[-1].counters[-1], blocks[-1].time) == (n_eeg - 1, pytest.approx(77))
            assert stream.read(EegClock(n_eeg / FS, 77.0)) is None
        assert not file.ended
        blocks.append(stream.read(EegClock(5.0, 77.0)))
        assert file.ended
    assert blocks[-1].time == pytest.approx(76)  # the file ended a second before that EEG
    envelopes = np.concatenate([block.samples for block in blocks])
    np.testing.assert_array_equal(envelopes, Envelope(audio_fs, 2, FS).process(audio))


def test_files_that_are_absent_not_audio_or_one_channel_are_refused(tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    soundfile.write(tmp_path / "mono.wav", np.zeros(100), 8000)
    for name, cause in {"absent": "no audio file", "text": "WAV", "mono": "one channel"}.items():
        with pytest.raises(InputError, match=cause):
            AudioFile(tmp_path / f"{name}.wav")


@pytest.mark.parametrize(
    ("mixing", "n_warnings"),
    [
        ([[1, 0], [0, 1]], 0),
        ([[1, 0.1], [0.1, 1]], 0),  # crosstalk at -20 dB
        ([[1, 0], [0, 0]], 0),
        ([[1, -0.05], [0, 0]], 1),  # one signal, inverted and quieter
        ([[1, 0.8], [0.8, 1]], 1),  # two microphones in the room
    ],
)
def test_nearly_equal_inputs_are_warned_of_once(mixing, n_warnings, caplog):
    audio = talkers(12, 8000) @ np.array(mixing)
    audio[8000:24000] = 0  # a pause that both share is no likeness
    stream = EnvelopeStream(RecordedAudio([audio], 8000, 2), FS)
    for second in range(1, 13):
        stream.read(EegClock(second, 0.0))
    assert caplog.text.count("nearly the same") == n_warnings


class ListingPortAudio:
    """Lists the sound cards that were `plugged` when it was last started, as PortAudio does."""

    PortAudioError, _initialized = RuntimeError, 1

    def __init__(self, *plugged):
        self.plugged = plugged
        self._initialize()

    def _initialize(self):
        self.devices = [
            {"index": index, "name": name, "hostapi": 0, "max_input_channels": 2}
            for index, name in enumerate(self.plugged)
        ]

    def _terminate(self):
        self.devices = []

    def query_devices(self, index=None, kind=None):
        return self.devices if index is None else self.devices[index]


def test_a_sound_card_is_found_under_a_new_number_but_its_twin_is_not_taken(monkeypatch):
    library = ListingPortAudio("USB Audio: - (hw:1,0)", "USB Audio: - (hw:2,0)")
    monkeypatch.setitem(sys.modules, "sounddevice", library)
    card = SoundCard("0", "input")
    library.plugged = "Webcam: - (hw:1,0)", "USB Audio: - (hw:2,0)"
    with pytest.raises(InputError, match="not connected"):
        card.find_again()
    library.plugged += "USB Audio: - (hw:3,1)", "USB Audio: - (hw:3,0)"
    card.find_again()
    assert card.info["index"] == 3


LOOP_BACK = """
import sys, time
import numpy as np
from edgeaad.sources.audio import EegClock, RecordedAudio
from edgeaad.sources.sound_device import Playback, SoundInput

sources = {
    "heard": SoundInput("listener"),
    "played": Playback(RecordedAudio([np.load("audio.npy")], 44100, 2), "speaker"),
}
frames = {name: [] for name in sources}
for source in sources.values():
    source.start()
stop = None
while not stop or time.monotonic() < stop:
    time.sleep(0.02)
    for name, source in sources.items():
        if block := source.read(EegClock(0, 0)):
            assert block.time <= time.monotonic()
            frames[name].append(block.frames)
    stop = stop or (sources["played"].ended and time.monotonic() + 0.9)
for source in sources.values():
    source.close()
np.savez("result", fs=sources["heard"].fs, **{name: np.vstack(frames[name]) for name in frames})
"""


def test_what_is_played_on_a_real_device_is_reported_and_can_be_recorded(tmp_path):
    tones = 0.3 * np.sin(2 * np.pi * np.outer(np.arange(66150) / 44100, [440, 1000]))
    np.save(tmp_path / "audio.npy", np.float32(tones))
    with sound_server() as variables:
        command = [sys.executable, "-c", LOOP_BACK]
        said = subprocess.check_output(
            command, cwd=tmp_path, env=os.environ | variables, stderr=subprocess.STDOUT, timeout=60
        )
    assert said.count(b"sends nothing") == said.count(b"is back")  # the end is no fault
    result = np.load(tmp_path / "result.npz")
    np.testing.assert_array_equal(result["played"], np.float32(tones))
    spectrum = np.abs(np.fft.rfft(result["heard"], axis=0))
    peaks = spectrum.argmax(axis=0) * result["fs"] / len(result["heard"])
    np.testing.assert_allclose(peaks, [440, 1000], atol=10)
