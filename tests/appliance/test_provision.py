"""`edgeaad provision` on a copy of `bootfs`. tools/check_pi.py goes on to boot the result."""

import json
import os
import random
import re
import shutil
import subprocess
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from edgeaad.appliance import card
from edgeaad.appliance.bundle import write_bundle
from edgeaad.commands import main

BOOTFS = Path(__file__).with_name("bootfs")
INSTALL = card.TEMPLATES / "install.sh"
BOOTCMD = (card.TEMPLATES / "vendor-data").read_bytes().splitlines()[-1].strip()


@pytest.fixture
def boot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bundle(tmp_path / "b.zip", {"install.sh": b"true\n", "wheels/a-1.whl": b"one"})
    return Path(shutil.copytree(BOOTFS, "boot"))


@pytest.fixture
def provision(boot, capsys):
    def run(*options):
        assert (
            main(["provision", "--profile=pi4", "--bundle=b.zip", "--json", *options, "boot"]) == 0
        )
        return json.loads(capsys.readouterr().out)["changes"]

    return run


@pytest.fixture
def refusal(boot, capsys):
    def run(*words):
        before = contents(Path())
        assert main(["provision", "--profile=pi4", *(words or ["--bundle=b.zip", "boot"])]) == 2
        assert contents(Path()) == before
        (message,) = capsys.readouterr().err.splitlines()
        return message

    return run


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_the_imagers_settings_stay_and_the_console_goes(boot, provision):
    provision()
    old, new = contents(BOOTFS), contents(boot)
    assert (new["user-data"], new["meta-data"]) == (old["user-data"], old["meta-data"])
    assert b"console=serial0,115200 " + new["cmdline.txt"] == old["cmdline.txt"]
    added = new["config.txt"].removeprefix(old["config.txt"]).decode().splitlines()
    assert added[1:-1] == ["[all]", "enable_uart=1", "dtoverlay=disable-bt"]
    assert not any(b"passw" in new[name] for name in new.keys() - old.keys())
    subprocess.run(["sha256sum", "-c", "--quiet", "SHA256SUMS"], cwd=boot / "edgeaad", check=True)


def test_a_dry_run_says_what_a_real_one_does_and_a_second_does_nothing(boot, provision):
    planned = provision("--dry-run")
    assert contents(boot) == contents(BOOTFS)
    assert provision() == planned
    assert list(planned)[-1] == "vendor-data"  # so that a card pulled early installs nothing
    assert provision() == {}


def test_an_update_replaces_the_bundle_and_the_profile_and_keeps_the_users_files(boot, provision):
    provision()
    (boot / "edgeaad.toml").write_text('board = "cyton"')
    (boot / "edgeaad/listener.eaad").write_text("mine")
    with (boot / "config.txt").open("a") as config:
        config.write("dtparam=i2s=on\n")
    write_bundle(Path("b.zip"), {"install.sh": b"true\n", "wheels/a-2.whl": b"two"})
    assert provision("--profile=pi5") == {
        "config.txt": "change",
        "edgeaad/wheels/a-1.whl": "remove",
        "edgeaad/wheels/a-2.whl": "add",
        "edgeaad/SHA256SUMS": "change",
    }
    config = (boot / "config.txt").read_text()
    assert re.findall("^dt.*", config, re.M)[-2:] == ["dtoverlay=uart0-pi5", "dtparam=i2s=on"]
    assert "disable-bt" not in config
    assert (boot / "edgeaad/listener.eaad").read_text() == "mine"


def test_settings_only_needs_neither_a_bundle_nor_cloud_init(boot):
    (boot / "user-data").unlink()
    assert main(["provision", "--profile=pi3", "--settings-only", "boot"]) == 0
    assert contents(boot).keys() - contents(BOOTFS).keys() == {"edgeaad.toml"}


def test_any_config_keeps_its_lines_through_any_run_of_profiles():
    rng = random.Random(0)
    lines = [b"", b"[pi4]", b"# caf\xe9 \\1", b"enable_uart=0", b"  dtoverlay=x,a=1"]
    for _ in range(200):
        config = rng.choice([b"\n", b"\r\n"]).join(rng.choices(lines, k=rng.randrange(6)))
        first, last = rng.choices(list(card.PROFILES), k=2)
        direct = card.with_profile(config, last)
        assert direct.startswith(config)
        assert direct.splitlines().count(b"[all]") == 1
        assert card.with_profile(card.with_profile(config, first), last) == direct


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"root=a console=ttyAMA0,115200n8\r\n", b"root=a\r\n"),
        (b"root=a console=serial0\r\n", b"root=a\r\n"),
        (b"console=ttyS0 kgdboc=serial0,115200 console=tty1\n", b"console=tty1\n"),
        (b"\xef\xbb\xbfconsole=serial0,115200 root=a", b"root=a"),
        (b'console=ttyAMA10 a="b  c"', b'console=ttyAMA10 a="b  c"'),
    ],
)
def test_only_the_headers_console_leaves_the_command_line(before, after):
    assert card.without_serial_console(before) == after


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("config.txt", None, "not a Raspberry Pi's boot partition"),
        ("user-data", None, "does not start with cloud-init"),
        ("kernel7l.img", b"", "32-bit"),
        ("vendor-data", b"#cloud-config\n", "is not edgeaad's"),
        ("user-data", b"bootcmd:\n  - date\n", "add the item `- [sh, /boot/firmware/edgeaad/"),
        ("user-data", b"bootcmd:\n  - date\n  # " + BOOTCMD, "would replace edgeaad's"),
        ("config.txt", b"# begin edgeaad provision\ngpu_mem=16\n", "has lost the line"),
        ("config.txt", "gpu_mem=16".encode("utf-16"), "save it as UTF-8"),
        ("edgeaad", b"a file", "is not a folder"),
        ("../b.zip", None, "python tools/pi_bundle.py"),
        ("../b.zip", b"PK", "is damaged"),
    ],
)
def test_a_refusal_names_the_cause_and_changes_nothing(boot, refusal, name, data, message):
    if data is None:
        (boot / name).unlink()
    else:
        (boot / name).write_bytes(data)
    assert message in refusal()


def test_without_a_bundle_it_names_the_command_that_builds_one(refusal):
    assert "python tools/pi_bundle.py" in refusal("boot")


def test_a_device_is_never_written(boot, refusal):
    assert "mount the card" in refusal("--bundle=b.zip", "/dev/null")
    Path("elsewhere").write_text("not the card's")
    (boot / "edgeaad.toml").symlink_to("../elsewhere")
    assert "not a plain file" in refusal()


def test_a_dry_run_finds_that_the_card_is_read_only(refusal, monkeypatch):
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)  # root ignores a chmod
    assert "unlocked" in refusal("--bundle=b.zip", "--dry-run", "boot")


def test_a_folder_that_has_modes_stays_readable_for_the_service(boot, provision):
    (boot / "config.txt").chmod(0o664)
    provision()
    modes = [(boot / name).stat().st_mode & 0o777 for name in ("config.txt", "edgeaad.toml")]
    assert modes == [0o664, 0o644]


def test_a_full_card_is_refused_before_it_is_touched(refusal, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    assert "too full" in refusal()


@pytest.mark.parametrize(
    "changes",
    [
        {"wheels/a-1.whl": b"altered"},
        {"FORMAT": b"2\n"},
        {"SHA256SUMS": b"0" * 64 + b"  ../config.txt\n", "../config.txt": b""},
    ],
)
def test_an_altered_bundle_is_refused(refusal, changes):
    with zipfile.ZipFile("b.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile("b.zip", "w") as archive:
        for name, data in (files | {f"edgeaad/{k}": v for k, v in changes.items()}).items():
            archive.writestr(name, data)
    assert "is damaged" in refusal()


def test_a_users_own_bootcmd_will_do_once_it_has_the_item(boot, provision, refusal, caplog):
    user_data = "rpi:\n  interfaces:\n    serial: true\nbootcmd:\n  - date\n"
    (boot / "user-data").write_text(user_data)
    (item,) = re.findall("`(.*)`", refusal())
    (boot / "user-data").write_text(f"{user_data}  {item}\n")
    assert "vendor-data" in provision()
    assert "switches the serial console on" in caplog.text


def test_the_script_for_a_running_pi_knows_every_profile():
    assert f"\n{' | '.join(card.PROFILES)}) on_running_pi" in INSTALL.read_text()
