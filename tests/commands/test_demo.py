import json
import re
import subprocess
import sys
import wave

import numpy as np
import pytest

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["scipy", "soundfile", "sounddevice", "brainflow"]))
from edgeaad.commands import main
sys.exit(main())
"""


def test_it_needs_no_extra_and_says_what_it_is_showing():
    command = [sys.executable, "-c", WITHOUT_EXTRAS, "demo", "--speed", "200"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    for words in ("simulated", "preset scalp, seed 0", "on 30 minutes", "sped up"):
        assert words in result.stdout
    assert len(re.findall(r"-> talker [01] .* dB", result.stdout)) == 36
    assert result.stdout.count("the listener turns") == 3
    assert int(re.search(r"attended talker (\d+)%", result.stdout)[1]) > 55


def test_the_gains_in_the_dsp_follow_the_attention_and_shape_the_mix(cli, tmp_path):
    result = cli("demo", "--json", "--seed", 3, "--speed", 200, "--mix", "mix.wav")
    found = json.loads(result.stdout)
    assert (found["simulated"], found["seed"]) == (True, 3)
    assert found["attended"] == np.repeat([0, 1, 0, 1], 180).tolist()
    lead_db = -np.diff(found["gains_db"])[:, 0] * np.repeat([1, -1, 1, -1], 180)
    assert found["favoured"] == pytest.approx(np.mean(lead_db > 0))
    assert lead_db.reshape(4, 180)[:, 90:].mean() > 3
    with wave.open(str(tmp_path / "mix.wav")) as mix:
        assert mix.getnframes() / mix.getframerate() == pytest.approx(720)


def test_it_overwrites_nothing_unasked(refused, tmp_path):
    (tmp_path / "mix.wav").write_text("mine")
    assert "--force" in refused("demo", "--mix", "mix.wav")
    assert (tmp_path / "mix.wav").read_text() == "mine"


@pytest.mark.parametrize("option", ["--seed=-1", "--speed=0", "--preset=cap"])
def test_bad_options_are_refused(refused, option):
    assert option[2:].partition("=")[0] in refused("demo", option)
