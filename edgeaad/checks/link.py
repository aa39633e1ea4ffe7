"""The DSP's handshake. Only neutral gains are sent."""

import time
from statistics import median

from edgeaad.checks.finding import Finding, failure
from edgeaad.dsp import OpenMha, SerialDsp, is_openmha
from edgeaad.dsp.base import NO_ANSWER_REMEDY
from edgeaad.errors import InputError
from edgeaad.native.link import DspHello
from edgeaad.sources.dsp_envelopes import check_sends_envelopes

ANSWER_SECONDS = 2.0
N_PROBES, SECONDS_PER_PROBE = 10, 0.05
SLOW_ROUND_TRIP = 0.1
TALKER_COUNTS = (2, 3, 4)


def check_dsp(port: str, n_talkers: int | None, needs_envelopes: bool = False) -> Finding:
    """Without `n_talkers`, any number that the DSP mixes will do."""
    if is_openmha(port):
        return _check_openmha(port, n_talkers or TALKER_COUNTS[0])
    hello = None
    try:
        with SerialDsp(port, n_talkers or TALKER_COUNTS[0]) as dsp:
            try:
                return _probe(dsp, port, needs_envelopes)
            finally:
                hello = dsp.hello
    except InputError as error:
        if n_talkers is None and hello and hello.n_talkers in TALKER_COUNTS:
            return check_dsp(port, hello.n_talkers, needs_envelopes)
        return failure("dsp", error, NO_ANSWER_REMEDY)


def _check_openmha(url: str, n_talkers: int) -> Finding:
    try:
        with OpenMha(url, n_talkers) as mha:
            values = {"n_talkers": n_talkers, "round_trip": mha.round_trip}
    except InputError as error:
        return failure("dsp", error, "check the variable's name and the plugin's channels")
    return Finding("dsp", "ok", f"{url} takes gains for {n_talkers} talkers", values=values)


def _probe(dsp: SerialDsp, port: str, needs_envelopes: bool) -> Finding:
    if not dsp.wait_connected(ANSWER_SECONDS):
        return Finding("dsp", "failed", f"no DSP answers on {port}", NO_ANSWER_REMEDY)
    if needs_envelopes:
        check_sends_envelopes(dsp.hello)
    round_trips = []
    for _ in range(N_PROBES):
        dsp.set_gains([0.0] * dsp.n_talkers)
        time.sleep(SECONDS_PER_PROBE)
        round_trips.append(dsp.round_trip or 0.0)
    if dsp.state != "connected" or not (hello := dsp.hello):
        remedy = "check its cable and its power"
        return Finding("dsp", "failed", f"the DSP on {port} stopped answering", remedy)
    return _describe(port, hello, median(round_trips))


def _describe(port: str, hello: DspHello, round_trip: float) -> Finding:
    message = (
        f"{port} mixes {hello.n_talkers} talkers, down to -{hello.limit_db:g} dB at "
        f"{hello.slew_db_per_s:g} dB/s; round trip {1000 * round_trip:.1f} ms"
    )
    values = hello._asdict() | {"round_trip": round_trip}
    if round_trip > SLOW_ROUND_TRIP:
        remedy = "connect it without a hub, and have its firmware read the port in every loop"
        return Finding("dsp", "warning", f"{message}, which is slow", remedy, values)
    return Finding("dsp", "ok", message, values=values)
