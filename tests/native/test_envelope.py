from fractions import Fraction

import numpy as np
import pytest
import soundfile

from edgeaad.errors import InputError
from edgeaad.native.binding import Isa, NativeError, available_isas, ffi, lib
from edgeaad.native.envelope import ENVELOPE_ONE, Envelope
from support import envelope_oracle as oracle

FS = 125
AUDIO_RATES = [8000, 16000, 44100, 48000, 96000]
DELAY = 1.75e-3


def envelope(audio, audio_fs, fs=FS, isa=Isa.BEST):
    """Of one talker, in the oracle's unit."""
    return Envelope(audio_fs, 1, fs, isa).process(audio[:, None])[:, 0] / ENVELOPE_ONE


def noise(n_frames, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, int(n_frames))


def tone(frequency, audio_fs, seconds=0.5):
    return np.sin(2 * np.pi * frequency * np.arange(seconds * audio_fs) / audio_fs + 0.3)


def level_over(found, expected):
    return found[10:-10].mean() / expected[10:-10].mean()


def level_over_oracle(audio, audio_fs):
    return level_over(envelope(audio, audio_fs), oracle.envelope(audio, audio_fs, FS))


def assert_follows_oracle(audio, audio_fs):
    """As the audio's peak goes from -50 to 0 dBFS. Returns the lowest correlation."""
    audio = audio / np.abs(audio).max()
    expected = oracle.envelope(audio, audio_fs, FS)
    found = [envelope(np.float32(audio) * 10 ** (db / 20), audio_fs) for db in range(-50, 1, 10)]
    lowest = min(oracle.band_passed_correlation(one, expected, FS) for one in found)
    assert lowest >= 0.99
    assert level_over(found[-1], expected) == pytest.approx(1.05, abs=0.02)
    return lowest


def hard_audio(rng, n_frames, n_talkers):
    """Stretches of noise, of the extremes and of silence, leaping between all levels."""
    stretches = rng.integers(0, 12, n_frames // 300 + 1).repeat(300)[:n_frames, None]
    audio = rng.integers(-32768, 32768, (n_frames, n_talkers))
    extremes = np.where(audio < 0, -32768, 32767)
    cases = [stretches == 0, stretches == 1, stretches == 2]
    return np.int16(np.select(cases, [extremes, -32768, 0], audio >> (stretches - 3) * 2))


@pytest.mark.parametrize("audio_fs", [16000, 44100, 48000])
def test_real_speech_follows_the_oracle_at_every_level(real_data, audio_fs):
    """`pytest -rP` shows the figures."""
    correlations = []
    for path in sorted((real_data / "speech").iterdir()):
        channels, file_fs = soundfile.read(path, always_2d=True)
        for channel in channels.T:
            speech = oracle.resample(channel, file_fs, audio_fs)
            correlations.append(assert_follows_oracle(speech, audio_fs))
    print(f"lowest correlation at {audio_fs} Hz: {min(correlations):.4f}")


@pytest.mark.parametrize("audio_fs", [*AUDIO_RATES, 11025])
def test_bursts_of_noise_follow_the_oracle_at_every_level(audio_fs):
    bursts = np.repeat(np.random.default_rng(1).random(25) ** 3, audio_fs // 5)
    assert_follows_oracle(bursts * noise(len(bursts)), audio_fs)


def test_full_scale_noise_reads_three():
    assert envelope(noise(16000), 16000)[10:].mean() == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("audio_fs", AUDIO_RATES)
@pytest.mark.parametrize(("shape", "most"), [(np.positive, 1.25), (np.sign, 1.15)])
def test_full_scale_tones_and_squares_at_the_band_centres_do_not_wrap(audio_fs, shape, most):
    for centre in oracle.centre_frequencies():
        assert 1 < level_over_oracle(shape(tone(centre, audio_fs)), audio_fs) < most


@pytest.mark.parametrize("audio_fs", AUDIO_RATES)
def test_full_scale_is_a_louder_copy_of_an_eighth_even_straight_out_of_silence(audio_fs, isa):
    """A wrap would break the power law."""
    squares = [np.sign(tone(f, audio_fs, 0.1)) for f in (50, *oracle.centre_frequencies(), 4000)]
    for loud in [*squares, np.sign(noise(audio_fs // 10)), -np.ones(audio_fs // 10)]:
        for lead_in in (np.zeros(audio_fs // 20), 1e-3 * noise(audio_fs // 20)):
            audio = np.concatenate([lead_in, loud, -loud])
            expected = envelope(audio / 8, audio_fs, 1000, Isa.PORTABLE) * 8**0.6
            actual = envelope(audio, audio_fs, 1000, isa)
            np.testing.assert_allclose(actual[52:], expected[52:], rtol=0.03, atol=0.05)


@pytest.mark.parametrize("audio_fs", AUDIO_RATES)
def test_a_step_to_the_most_negative_sample_peaks_as_in_the_oracle(audio_fs):
    audio = np.repeat(np.int16([0, -32768, -32768, 32767, 32767]), audio_fs // 10)
    actual = envelope(audio, audio_fs, 1000)
    assert actual.max() == pytest.approx(
        oracle.envelope(audio / 32768, audio_fs, 1000).max(), rel=0.15
    )
    assert actual.min() == 0


@pytest.mark.parametrize("audio_fs", [16000, 44100, 48000])
def test_sound_above_the_bank_does_not_alias_into_it(audio_fs):
    passed = envelope(tone(3000, audio_fs), audio_fs)[10:].mean()
    for frequency in (5000, 7000):
        folded = envelope(tone(frequency, audio_fs), audio_fs)[10:].mean()
        assert 20 * np.log10(folded / passed) / 0.6 < -35


@pytest.mark.parametrize("audio_fs", AUDIO_RATES)
@pytest.mark.parametrize("fs", [64, 2048])
def test_digital_silence_settles_to_exactly_zero(audio_fs, fs):
    silence = np.zeros(audio_fs)
    actual = envelope(np.concatenate([silence, np.sign(noise(audio_fs)), silence]), audio_fs, fs)
    assert not actual[:fs].any()
    assert actual[fs + fs // 10 : 2 * fs].all()
    assert not actual[int(2.6 * fs) :].any()


@pytest.mark.parametrize("audio_fs", AUDIO_RATES)
@pytest.mark.parametrize("fs", [64, 125, 2000])
def test_the_delay_is_the_filters_own_and_a_fixed_part_at_every_rate(audio_fs, fs):
    swell_hz = 8
    audio = noise(3 * audio_fs) * (1 + 0.9 * tone(swell_hz, audio_fs, 3)) / 2
    samples = np.arange(fs // 2, fs // 2 + 2 * fs)
    phasor = np.exp(-2j * np.pi * swell_hz * samples / fs)
    expected = oracle.envelope(audio, audio_fs, fs)[samples] @ phasor
    actual = envelope(audio, audio_fs, fs)[samples] @ phasor
    assert np.angle(expected / actual) / (2 * np.pi * swell_hz) == pytest.approx(DELAY, abs=3e-4)


def test_a_sample_is_a_triangular_average():
    audio = np.repeat(np.random.default_rng(0).random(100), 160) * noise(16000)
    triangle = np.convolve(np.ones(16), np.ones(16)) / 256
    expected = np.convolve(envelope(audio, 16000, 16 * FS), triangle, "same")[::16]
    np.testing.assert_allclose(envelope(audio, 16000)[1:-1], expected[1:-1], rtol=0.01)


@pytest.mark.parametrize("seed", range(25))
def test_any_split_on_any_isa_gives_the_same_bits_on_time(seed, isa):
    rng = np.random.default_rng(seed)
    audio_fs = int(rng.choice([*AUDIO_RATES, *rng.integers(8000, 96001, 5)]))
    fs = Fraction(int(rng.choice([64000, 125000, 2048000, *rng.integers(64000, 2048001, 3)])), 1000)
    n_talkers = int(rng.integers(1, 5))
    audio = hard_audio(rng, audio_fs, n_talkers)
    expected = Envelope(audio_fs, n_talkers, float(fs), Isa.PORTABLE).process(audio)
    assert 0 <= expected.min() < expected.max() < lib.EAAD_MAX_SAMPLE

    ends = sorted([*range(200), *rng.integers(0, audio_fs, 30).tolist(), audio_fs])
    stream = Envelope(audio_fs, n_talkers, float(fs), isa)
    blocks = [stream.process(block) for block in np.split(audio, ends[:-1])]
    np.testing.assert_array_equal(np.concatenate(blocks), expected)
    assert np.cumsum([len(b) for b in blocks]).tolist() == [m * fs // audio_fs for m in ends]


def test_talkers_do_not_affect_each_other():
    audio = np.column_stack([hard_audio(np.random.default_rng(k), 22050, 1) for k in range(4)])
    alone = [Envelope(44100, 1, FS).process(audio[:, [k]]) for k in range(4)]
    np.testing.assert_array_equal(Envelope(44100, 4, FS).process(audio), np.column_stack(alone))


def test_every_configuration_takes_under_16_kib():
    config = ffi.new("eaad_envelope_config *", {"fs_mhz": 2048000, "n_talkers": 4})
    for config.audio_fs_hz in range(lib.EAAD_MIN_AUDIO_FS_HZ, lib.EAAD_MAX_AUDIO_FS_HZ + 1):
        assert 0 < lib.eaad_envelope_size(config) < 16 * 1024


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ((7999, 2, 125), lib.EAAD_E_AUDIO_FS),
        ((96001, 2, 125), lib.EAAD_E_AUDIO_FS),
        ((16000, 2, 63.999), lib.EAAD_E_FS),
        ((16000, 2, 2048.001), lib.EAAD_E_FS),
        ((16000, 0, 125), lib.EAAD_E_TALKERS),
        ((16000, 5, 125), lib.EAAD_E_TALKERS),
        ((16000, 2, 125, max(set(Isa) - set(available_isas()))), lib.EAAD_E_ISA),
    ],
)
def test_settings_out_of_range_are_refused(settings, status):
    with pytest.raises(NativeError) as refusal:
        Envelope(*settings)
    assert refusal.value.status == status


def test_audio_of_another_shape_is_refused():
    with pytest.raises(InputError, match="audio"):
        Envelope(16000, 2, FS).process(np.zeros((100, 3)))
