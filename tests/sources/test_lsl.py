import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CONFINED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def test_lsl_in_a_network_of_its_own(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*CONFINED, "true"]).returncode:
        pytest.skip("LSL needs a network namespace, from unshare and ip, to stay on loopback")
    cases = Path(__file__).with_name("lsl_cases.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", cases]
    result = subprocess.run([*CONFINED, *command], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
