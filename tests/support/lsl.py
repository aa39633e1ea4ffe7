"""LSL, confined to loopback. Import pylsl only from here: liblsl reads its settings once.

Whatever the settings, an outlet listens on every interface. So this module loads only in a network
namespace that has no route out: `unshare -rn sh -c 'ip link set lo up && COMMAND'`.
"""

import os
from pathlib import Path

if Path("/proc/net/route").read_text().splitlines()[1:]:
    raise RuntimeError("LSL is tested only in a network namespace of its own")
os.environ["LSLAPICFG"] = str(Path(__file__).with_name("lsl_loopback.cfg"))

import pylsl


def outlet(name, channels, fs=125, channel_format="double64", source_id="amplifier"):
    """`channels` is a number of undescribed ones, or a (label, type, unit) for each."""
    described = [] if isinstance(channels, int) else channels
    info = pylsl.StreamInfo(name, "EEG", len(described) or channels, fs, channel_format, source_id)
    parent = info.desc().append_child("channels")
    for values in described:
        element = parent.append_child("channel")
        for tag, value in zip(("label", "type", "unit"), values, strict=True):
            element.append_child_value(tag, value)
    return pylsl.StreamOutlet(info)
