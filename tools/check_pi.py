"""Take a card from `edgeaad provision` to a decision, on arm64 Debian 13 under qemu-user.

No Pi is involved, and neither systemd nor cloud-init boots: their own checkers read the files, and
this tool runs the commands that the files hold. It takes root, Linux 6.7 and qemu-user-static.
"""

import argparse
import configparser
import json
import os
import re
import shlex
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import soundfile

import pi_bundle
from arm_packages import Archive
from arm_root import ArmRoot, run_isolated, unpack_system
from c_builds import ROOT, output_of
from edgeaad import load_model
from edgeaad.appliance.bundle import LISTING, read_bundle, write_bundle
from edgeaad.simulation.listener import Listener
from edgeaad.simulation.rig import Rig

EDGEAAD = (sys.executable, "-Pm", "edgeaad")
BOOT = "/boot/firmware"
UNIT = "/etc/systemd/system/edgeaad.service"
SOUND_FS, SOUND_FIFO = 44100, "/run/talkers"
PATIENCE_SECONDS = 120
# ALSA's null device, fed from a pipe so that it has something to hear, and a pace.
ASOUND_CONF = f"""
pcm.null_hw {{
    type plug
    slave {{ pcm fed_null; format S16_LE; channels 2; rate {SOUND_FS} }}
}}
pcm.fed_null {{ type file; slave.pcm null; file /dev/null; infile "{SOUND_FIFO}" }}
"""
STARTED = time.monotonic()


def expect(holds: object, claim: str, evidence: object = "") -> None:
    if not holds:
        sys.exit(f"{evidence}\nFAILED: {claim}")
    print(f"{time.monotonic() - STARTED:4.0f} s  {claim}", flush=True)


def provision(root: ArmRoot, bundle: Path) -> None:
    shutil.copytree(ROOT / "tests/appliance/bootfs", root / BOOT)
    output_of(*EDGEAAD, "provision", "--profile=zero2w", "--bundle", bundle, root / BOOT)
    output_of("chmod", "-R", "755", root / BOOT)  # as FAT is mounted


def check_cloud_config(root: ArmRoot) -> None:
    (root / "/etc/cloud/cloud.cfg.d/99-offline.cfg").write_text("datasource_list: [None]\n")
    report = root.run("cloud-init", "schema", "--config-file", f"{BOOT}/vendor-data").stdout
    expect(report.startswith("Valid schema"), "`cloud-init schema` accepts vendor-data", report)


def boot(root: ArmRoot, status: int = 0) -> str:
    (command,) = re.findall(r"^  - \[(.*)\]$", (root / f"{BOOT}/vendor-data").read_text(), re.M)
    result = root.run(*command.split(", "), status=status)
    return result.stdout + result.stderr


def check_first_boot(root: ArmRoot) -> None:
    wheel = next((root / f"{BOOT}/edgeaad/wheels").glob("numpy-*"))
    whole = wheel.read_bytes()
    wheel.write_bytes(whole[:-1])
    said = boot(root, status=2)
    expect("damaged" in said and not (root / "/opt/edgeaad").exists(), "a cut wheel is refused")
    wheel.write_bytes(whole)

    said = boot(root)
    enabled = root / "/etc/systemd/system/multi-user.target.wants/edgeaad.service"
    expect(enabled.is_symlink(), "the first boot installs and enables it, with no network", said)
    said = boot(root)
    expect(not said, "the second boot has nothing to do", said)


def check_system_files(root: ArmRoot) -> None:
    result = root.run("systemd-analyze", "verify", "--man=no", UNIT)
    expect(not result.stdout + result.stderr, "`systemd-analyze verify` has no remark", result)
    report = root.run("systemd-analyze", "security", "--offline=yes", "--threshold=20", UNIT).stdout
    (exposure,) = re.findall(r"Overall exposure level for edgeaad.service: ([\d.]+)", report)
    expect(float(exposure) <= 2, f"`systemd-analyze security` rates the exposure {exposure} of 10")
    report = root.run("udevadm", "verify", "/etc/udev/rules.d/70-edgeaad.rules").stdout
    expect("Success: 1" in report, "`udevadm verify` accepts the rules", report)


def add_device(root: ArmRoot, path: str, subsystem: str, **attributes: str) -> str:
    """A device as sysfs shows it."""
    folder = root / f"/sys/devices/{path}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in ({"uevent": ""} | attributes).items():
        (folder / name).write_text(f"{value}\n")
    (folder / "subsystem").symlink_to(f"/sys/{subsystem}")
    return f"/sys/devices/{path}"


def check_udev_rules(root: ArmRoot) -> None:
    def plug(device: str) -> str:
        result = root.run("env", "SYSTEMD_DEVICE_VERIFY_SYSFS=0", "udevadm", "test", device)
        return result.stdout + result.stderr

    add_device(root, "dongle", "bus/usb", idVendor="0403", idProduct="6015")
    add_device(root, "teensy", "bus/usb", idVendor="16c0", idProduct="048a")
    add_device(root, "modem", "bus/usb", idVendor="12d1", idProduct="1001")
    ports = {
        "dongle/ftdi/ttyUSB0": {"openbci"},
        "teensy/ttyACM0": {"tympan"},
        "header/ttyAMA0": {"uart"},
        "modem/ttyUSB1": set(),
    }
    for path, names in ports.items():
        uevent = f"MAJOR=188\nMINOR=0\nDEVNAME={Path(path).name}"
        said = plug(add_device(root, path, "class/tty", uevent=uevent))
        named = set(re.findall(r"/dev/edgeaad/(\w+)", said)) == names
        ignored = "ID_MM_DEVICE_IGNORE=1" in said
        expect(named and ignored == bool(names), f"udev names {path} {sorted(names)}", said)
    adapter = add_device(root, "dongle/ftdi", "bus/usb-serial", latency_timer="16")
    (root / f"{adapter}/driver").symlink_to("/sys/bus/usb-serial/drivers/ftdi_sio")
    said = plug(adapter)
    expect(re.search(r"latency_timer.*\b1\b", said), "udev sets the FTDI latency timer", said)


def check_replay(root: ArmRoot) -> None:
    folder = root / "/tmp/replay"
    output_of(*EDGEAAD, "simulate", "-o", folder, "--trials=4", "--duration=120")
    *training, trial = sorted(folder.glob("*/*.npz"))
    model = folder / "listener.eaad"
    output_of(*EDGEAAD, "train", *training, "-o", model)
    words = ["replay", str(trial), "--model", str(model), "--adapt", "--json"]
    here = output_of(*EDGEAAD, *words)
    there = root.run("edgeaad", *(word.removeprefix(str(root.folder)) for word in words)).stdout
    statuses = [json.loads(line)["status"] for line in here.splitlines()]
    claim = f"replay's {len(statuses)} decisions, {statuses.count('ok')} steering, are identical"
    expect(there == here and "ok" in statuses, claim, f"{here}\n{there}")
    report = json.loads(root.run("edgeaad", "bench", "--duration=3", "--json").stdout)
    expect(report["isa"] == "neon", "the engine there runs on NEON", report)


def check_stock_brainflow(root: ArmRoot) -> None:
    """PyPI has one wheel for every processor, so this machine's is the one that a Pi would get."""
    package = Path(find_spec("brainflow").origin).parent
    shutil.copytree(package, root / "/tmp/stock/brainflow")
    with_it = "env", "PYTHONPATH=/tmp/stock", "edgeaad", "run", "--audio=/tmp/stock/talkers.wav"
    said = root.run(*with_it, "--board=synthetic", status=2).stderr
    named = all(words in said for words in ("x86-64", "aarch64", "build BrainFlow"))
    expect(named, "the stock BrainFlow is refused, with its processor and the remedy", said)
    with Rig(Listener(), duration=10) as rig:
        soundfile.write(root / "/tmp/stock/talkers.wav", next(rig.audio()), rig.audio_fs)
        options = "--board=cyton-daisy", f"--port={rig.board.port}", "--duration=2", "--json"
        lines = root.run(*with_it, *options).stdout.splitlines()
    heard = [line for line in map(json.loads, lines) if line["status"] != "board-lost"]
    expect(heard, "beside it, `run` reads the emulated Cyton", lines)


def speak(fifo: Path, ended: threading.Event) -> None:
    """Two talkers' worth of noise, in real time."""
    rng, block = np.random.default_rng(0), SOUND_FS // 50
    pipe = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
    due = time.monotonic()
    while not ended.wait(max(0, due - time.monotonic())):
        with suppress(BlockingIOError):
            os.write(pipe, rng.integers(-3000, 3000, (block, 2), dtype="<i2").tobytes())
        due += block / SOUND_FS
    os.close(pipe)


def start_service(root: ArmRoot, notify_socket: str):
    """As systemd would: the unit's command, user, groups, environment and state folder."""
    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read(root / UNIT)
    service = unit["Service"]
    user, state = service["User"], f"/var/lib/{service['StateDirectory']}"
    root.run("install", "-d", "-o", user, "-g", user, "-m", service["StateDirectoryMode"], state)
    groups = ",".join(service["SupplementaryGroups"].split())
    return root.start(
        *("setpriv", f"--reuid={user}", f"--regid={user}", f"--groups={groups}", "--no-new-privs"),
        *("env", "-C", service["WorkingDirectory"], *shlex.split(service["Environment"])),
        f"NOTIFY_SOCKET={notify_socket}",
        *shlex.split(service["ExecStart"]),
    )


def check_service(root: ArmRoot) -> None:
    (root / "/etc/asound.conf").write_text(ASOUND_CONF)
    os.mkfifo(root / SOUND_FIFO)
    (root / "/dev/edgeaad").mkdir()
    ended = threading.Event()
    threading.Thread(target=speak, args=(root / SOUND_FIFO, ended), daemon=True).start()
    systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    systemd.bind("\0notify")
    systemd.settimeout(1)
    with closing(systemd), Rig(Listener(), duration=PATIENCE_SECONDS) as rig:
        for name, port in (("openbci", rig.board.port), ("uart", rig.dsp.port)):  # as udev would
            (root / f"/dev/edgeaad/{name}").symlink_to(port)
            root.run("sh", "-c", f"chgrp dialout {port} && chmod 660 {port}")
        service, messages = start_service(root, "@notify"), []
        wanted = {"READY=1", "WATCHDOG=1", "STATUS=learning, link connected"}
        deadline = time.monotonic() + PATIENCE_SECONDS
        while wanted - set(messages) and service.poll() is None and time.monotonic() < deadline:
            with suppress(TimeoutError):
                messages.append(systemd.recv(4096).decode())
        service.send_signal(signal.SIGTERM)
        said = "".join(service.communicate(timeout=PATIENCE_SECONDS)) + "\n".join(messages)
    ended.set()
    (root / "/etc/asound.conf").unlink()  # or the next to list the devices waits for the pipe
    claim = "the service's command opens a null sound device, decides, and feeds the watchdog"
    expect(wanted <= set(messages), claim, said)
    state = load_model(root / "/var/lib/edgeaad/listener.eaad")
    expect(service.returncode == 0 and state.channels[0] == "L1", "it stops and saves", said)


def install_by_hand(root: ArmRoot, files: dict[str, bytes], status: int = 0) -> str:
    write_bundle(root / "/root/update.zip", files)
    shutil.rmtree(root / "/root/edgeaad", ignore_errors=True)
    shutil.unpack_archive(root / "/root/update.zip", root / "/root")
    return root.run("sh", "/root/edgeaad/install.sh", "pi5", status=status).stdout


def check_updates(root: ArmRoot, bundle: Path) -> None:
    files = {name: data for name, data in read_bundle(bundle).items() if name != LISTING}
    current, releases = root / "/opt/edgeaad/current", root / "/opt/edgeaad/releases"
    first = current.readlink()
    install_by_hand(root, {name: files[name] for name in files if "numpy" not in name}, status=1)
    kept = current.readlink() == first and (releases / first.name / "bin/edgeaad").exists()
    expect(kept, "an update that cannot be imported leaves the old release in use")

    said = install_by_hand(root, files | {"NEWER": b""})
    config = (root / f"{BOOT}/config.txt").read_text()
    changed = "uart0-pi5" in config and "disable-bt" not in config and "Reboot" in said
    expect(changed, "on a running Pi, the script sets the profile and asks for a reboot", said)
    boot(root)
    left = [path.name for path in releases.iterdir()]
    updated = left == [current.readlink().name] != [first.name]
    expect(updated, "its release replaces the old ones, and the card's does not come back", left)


def check(folder: Path, bundle: Path) -> None:
    root = ArmRoot(folder)
    provision(root, bundle)
    with ThreadPoolExecutor(2) as pool:
        first_boot = pool.submit(check_first_boot, root)
        check_cloud_config(root)
        first_boot.result()
        checks = check_replay, check_stock_brainflow, check_system_files, check_udev_rules
        list(pool.map(lambda one: one(root), checks))
    check_service(root)  # alone, since it must keep up with real time
    check_updates(root, bundle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bundle", type=Path, help="instead of building one")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        check(args.inside, args.bundle)
        return
    archive = Archive(pi_bundle.APT_FOLDER)
    with tempfile.TemporaryDirectory() as name:
        folder, bundle = Path(name, "root"), args.bundle or Path(name, "bundle.zip")
        with ThreadPoolExecutor(1) as pool:
            system = pool.submit(unpack_system, archive, folder)
            if not args.bundle:
                pi_bundle.build(archive, bundle)
            system.result()
        print(f"The bundle and the system are ready after {time.monotonic() - STARTED:.0f} s.")
        sys.stdout.flush()
        sys.exit(run_isolated([sys.executable, __file__, "--inside", folder, "--bundle", bundle]))


if __name__ == "__main__":
    main()
