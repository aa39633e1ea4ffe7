"""libedgeaad as a vendor gets it: installed, moved, and used from outside the tree.

Run with `pytest tools/test_library.py`. The `vendor` step of .ci/run lists what it needs.
"""

import re
import shutil
import tomllib
from dataclasses import replace

import numpy as np
import pytest

import edgeaad
from c_builds import CORTEX_M4, HOSTED_CORTEX_M4, QEMU_M4, ROOT, output_of
from edgeaad.decoders import DECODERS
from edgeaad.native.binding import ONE_Q16
from edgeaad.native.envelope import Envelope
from support.streaming import AUDIO_FS, plain_listener

FS = 125
CODE_BUDGET_BYTES = 64 * 1024
INTEGER_HELPERS = re.compile(r"mem(cmp|cpy|move|set)|strlen|__aeabi_u?ldivmod")
DECLARED = set(
    re.findall(r"^EAAD_API .*?(eaad_\w+)\(", (ROOT / "csrc/include/edgeaad.h").read_text(), re.M)
)
WINDOWS = {
    "CMAKE_SYSTEM_NAME": "Windows",
    "CMAKE_SYSTEM_PROCESSOR": "AMD64",
    "CMAKE_C_COMPILER": "x86_64-w64-mingw32-gcc",
}


def cmake_build(source, folder, **settings):
    """With the system's own CMake, which is as old as a vendor's may be."""
    options = [f"-D{name}={value}" for name, value in settings.items()]
    output_of("/usr/bin/cmake", "-S", source, "-B", folder, "-G", "Ninja", *options)
    output_of("/usr/bin/cmake", "--build", folder)
    return folder


def install(name, folder, **settings):
    build = cmake_build(ROOT, ROOT / "build/c" / name, EAAD_STRICT="ON", **settings)
    output_of("/usr/bin/cmake", "--install", build, "--prefix", folder / "installed")
    shutil.copytree(ROOT / "examples", folder / "examples")
    return (folder / "installed").rename(folder / "moved")


def pkg_config(prefix, *options):
    return output_of("pkg-config", *options, prefix / "lib/pkgconfig/edgeaad.pc").split()


def symbols(nm, *arguments):
    return set(output_of(nm, "--just-symbols", *arguments).split())


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install("library", tmp_path_factory.mktemp("vendor"))


@pytest.fixture(scope="module")
def hosts(prefix):
    """C on the static library and C++ on the shared one by CMake; C on the shared by pkg-config."""
    strict = "-Wall -Wextra -Wpedantic -Werror"
    flags = {"CMAKE_C_FLAGS": f"{strict} -fsanitize=address,undefined", "CMAKE_CXX_FLAGS": strict}
    examples = prefix.parent / "examples"
    folder = cmake_build(examples, examples / "build", CMAKE_PREFIX_PATH=prefix, **flags)
    linking = *pkg_config(prefix, "--cflags", "--libs"), f"-Wl,-rpath,{prefix}/lib"
    output_of("cc", "-std=c99", examples / "host.c", *linking, "-o", folder / "host_pc")
    return folder


@pytest.fixture(scope="module")
def cortex_m4(tmp_path_factory):
    settings = {"CMAKE_BUILD_TYPE": "MinSizeRel", "EAAD_FLOAT": "OFF", "EAAD_STANET": "OFF"}
    toolchain = ROOT / "boards/dsp/cortex-m4/toolchain.cmake"
    folder = tmp_path_factory.mktemp("m4")
    return install("cortex-m4", folder, CMAKE_TOOLCHAIN_FILE=toolchain, **settings)


@pytest.fixture(scope="module")
def trial():
    """In values that the files hold exactly."""
    trial = plain_listener(20)
    return replace(trial, eeg=np.rint(trial.eeg * 64) / 64, audio=np.int16(trial.audio * 32768))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    training = [plain_listener(30, seed) for seed in (1, 2)]
    for name in ("sr", "cca", "whitened"):
        DECODERS[name]().fit(training).save(folder / name)
    return folder


@pytest.fixture
def files(trial, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counts = np.int32(trial.eeg * 64)
    counts.tofile("eeg")
    trial.audio.tofile("audio")
    np.hstack([counts, Envelope(AUDIO_FS, 2, FS).process(trial.audio)]).tofile("samples")


def arguments(host):
    return ["samples", str(FS)] if host == "host_cpp" else ["eeg", str(FS), "audio", str(AUDIO_FS)]


def by_python(engine, trial):
    decisions = engine.process(trial.eeg, audio=trial.audio, audio_fs=AUDIO_FS)
    assert decisions[-1].gains_db[1] < -3, "a comparison of neutral gains would show little"
    return "".join(
        f"{d.t * 1000:.0f} ms: talker {-1 if d.talker is None else d.talker}, "
        f"p {d.p[0] * ONE_Q16:.0f}/65536, "
        f"gains {round(d.gains_db[0] * 100)} {round(d.gains_db[1] * 100)} mB\n"
        for d in decisions
    )


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("host", ["host", "host_cpp", "host_pc"])
@pytest.mark.parametrize("model", ["sr", "cca", "whitened"])
def test_a_host_gives_the_decisions_of_python(hosts, host, models, model, trial):
    engine = edgeaad.Engine(edgeaad.load_model(models / model), FS)
    assert output_of(hosts / host, models / model, *arguments(host)) == by_python(engine, trial)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("host", ["host", "host_cpp"])
def test_a_host_saves_and_restores_the_state_that_python_does(hosts, host, models, trial, tmp_path):
    state = edgeaad.load_model(models / "whitened")
    for _ in range(2):
        engine, before = edgeaad.Engine(state, FS, adapt=True), state.to_bytes()
        output = output_of(hosts / host, models / "whitened", *arguments(host), "state")
        assert output == by_python(engine, trial)
        state = engine.model
        assert (tmp_path / "state").read_bytes() == state.to_bytes() != before


def test_the_shared_library_exports_the_header_under_the_version_of_the_package(prefix):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    library = prefix / "lib/libedgeaad.so"
    assert pkg_config(prefix, "--modversion") == [version]
    assert f"[libedgeaad.so.{version.rpartition('.')[0]}]" in output_of("readelf", "-d", library)
    assert symbols("nm", "--dynamic", "--defined-only", library) == DECLARED


def test_every_name_in_the_static_library_has_the_prefix(prefix):
    names = symbols("nm", "--extern-only", "--defined-only", prefix / "lib/libedgeaad.a")
    assert names >= DECLARED
    assert [name for name in names if not name.startswith("eaad_")] == []


def test_mingw_builds_a_dll_that_the_c_host_links(tmp_path):
    prefix = install("windows", tmp_path, CMAKE_BUILD_TYPE="Debug", **WINDOWS)
    linking = pkg_config(prefix, "--cflags", "--libs")
    output_of(WINDOWS["CMAKE_C_COMPILER"], ROOT / "examples/host.c", *linking, "-o", tmp_path / "h")
    tables = output_of("x86_64-w64-mingw32-objdump", "-p", prefix / "bin/libedgeaad.dll")
    assert set(re.findall(r"^\t\[ *\d+\] (\w+)$", tables, re.M)) == DECLARED
    assert set(re.findall(r"DLL Name: (.+)", tables)) == {"KERNEL32.dll", "msvcrt.dll"}
    assert "libedgeaad.dll" in output_of("x86_64-w64-mingw32-objdump", "-p", tmp_path / "h.exe")


def test_the_portable_core_is_iso_c_without_gccs_extensions():
    """Which is what MSVC compiles. The system's headers may use them; ours may not."""
    sources = [*ROOT.glob("csrc/src/*.c"), *ROOT.glob("csrc/kernels/*/isa_portable.c")]
    folders = [f"-I{ROOT}/csrc/{name}" for name in ("include", "src", "kernels")]
    iso = "gcc", "-std=c11", "-pedantic-errors", "-Werror=vla", "-U__GNUC__", *folders
    output_of(*iso, "-fsyntax-only", *sources)
    parts = re.split(r'^# \d+ "(.+)".*$', output_of(*iso, "-E", *sources), flags=re.M)
    ours = "".join(
        code for file, code in zip(parts[1::2], parts[2::2], strict=True) if "csrc" in file
    )
    assert "eaad_engine_process" in ours
    assert re.findall(r"\b(?:__\w+|_Atomic|_Complex)", ours) == []


def test_the_whole_engine_fits_a_cortex_m4_with_no_heap_or_floating_point(cortex_m4, tmp_path):
    library, image = cortex_m4 / "lib/libedgeaad.a", tmp_path / "engine.elf"
    imports = symbols("arm-none-eabi-nm", "--undefined-only", library)
    assert [n for n in imports if not (n.startswith("eaad_") or INTEGER_HELPERS.fullmatch(n))] == []
    whole = "-Wl,--whole-archive", library, "-Wl,--no-whole-archive"
    output_of(*CORTEX_M4, "-nostartfiles", "-Wl,-e,eaad_engine_process", *whole, "-o", image)
    linked = symbols("arm-none-eabi-nm", image)
    assert linked >= {name for name in DECLARED if not re.search("stanet|tangent", name)}
    assert [name for name in linked if re.search("alloc|sbrk|__aeabi_[dfh]|[sd]f[23]$", name)] == []
    code, data, bss = map(int, output_of("arm-none-eabi-size", image).split()[6:9])
    print(f"the whole library on a Cortex-M4: {code} bytes of code and constants")
    assert (code < CODE_BUDGET_BYTES, data) == (True, 0)
    assert bss < 4  # the default linker script pads


@pytest.mark.usefixtures("files")
def test_an_emulated_cortex_m4_gives_the_decisions_and_state_of_python(cortex_m4, models, trial):
    linking = pkg_config(cortex_m4, "--cflags", "--libs")
    output_of(*HOSTED_CORTEX_M4, ROOT / "examples/host.c", *linking, "-o", "m4")
    shutil.copy(models / "whitened", "model")
    words = " ".join(["model", *arguments("host"), "state"])
    engine = edgeaad.Engine(edgeaad.load_model("model"), FS, adapt=True)
    output = output_of(*QEMU_M4, "-kernel", "m4", "-append", words)
    assert output == by_python(engine, trial)
    assert edgeaad.load_model("state").to_bytes() == engine.model.to_bytes()
