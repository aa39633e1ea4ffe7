"""LSL, confined to loopback. Import pylsl only from here: liblsl reads its settings once."""

import os
from pathlib import Path

os.environ["LSLAPICFG"] = str(Path(__file__).with_name("lsl_loopback.cfg"))

import pytest

try:
    import pylsl
except (ImportError, RuntimeError):
    pytest.skip("pylsl or liblsl is absent", allow_module_level=True)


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
