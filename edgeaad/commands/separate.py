"""`edgeaad separate`: the attended instrument, from a mixture and the EEG alone."""

import argparse
import json
import math
from collections.abc import Iterable
from pathlib import Path

from edgeaad.commands.progress import progress_bar
from edgeaad.commands.reading import add_reading_options, load
from edgeaad.errors import InputError, import_extra
from edgeaad.files.atomic import check_new, replacing
from edgeaad.files.audio import open_audio
from edgeaad.files.model import load_model
from edgeaad.native.nmf import Float32
from edgeaad.separation.mixture import CONTRAST, Mixture, Progress, check_size, one_blas_thread
from edgeaad.separation.picture import draw

PICTURE_SUFFIXES = ".png", ".svg", ".pdf"


def decibels(text: str) -> float:
    if not float(text) >= 0:
        raise argparse.ArgumentTypeError(f"must be 0 dB or more, not {text}")
    return float(text)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("mixture", type=Path, help="the music that was heard, in mono or stereo")
    add("recording", type=Path, help="the EEG, which starts with the music")
    add("--model", type=Path, required=True, metavar="FILE", help="from train --decoder music")
    add("--source", required=True, metavar="NAME", help="the attended instrument")
    add("-o", "--output", type=Path, required=True, metavar="OUT.wav", help="the file to write")
    add(
        "--remix",
        type=decibels,
        default=math.inf,
        metavar="DB",
        help="keep all else, so much lower",
    )
    add("--picture", type=Path, metavar="FILE.png", help="also draw the spectrograms")
    add(
        "--contrast",
        type=float,
        default=CONTRAST,
        metavar="X",
        help=f"how hard the EEG pulls on the factors; 0 is plain sparse NMF (default {CONTRAST})",
    )
    add("--update-decoder", action="store_true", help="refit the decoder between rounds")
    add("--force", action="store_true", help="replace files that exist")
    add_reading_options(parser)


def main(args: argparse.Namespace) -> None:
    _check_outputs(args)
    model = load_model(args.model)
    model.find_instruments([args.source], None)
    recording = load(args.recording, args, channels=model.channels, labels=False)
    with progress_bar() as progress, one_blas_thread():
        if progress:
            progress("reading", 0, 1)
        mixture = _read_mixture(args.mixture)
        separation = mixture.separate(
            recording,
            model,
            args.source,
            contrast=args.contrast,
            update_decoder=args.update_decoder,
            progress=progress,
        )
        _write(args.output, separation.blocks(args.remix), mixture, progress)
    if args.picture:
        with replacing(args.picture) as file:
            draw(separation, args.source, file, args.picture.suffix[1:].lower())

    if args.json:
        found = {"correlation": separation.correlation, "eeg_follows": separation.eeg_follows}
        about = {"output": str(args.output), "source": args.source, "duration": mixture.duration}
        print(json.dumps(about | found))
        return
    print(f"Wrote {args.output}: {args.source}, {mixture.duration:.1f} s.")
    print(f"The decoded envelope's correlation with the mixture is {separation.correlation:.3f}.")
    if not separation.eeg_follows:
        print(
            "That is within chance, so the EEG may have added only noise to what the solos taught."
        )


def _check_outputs(args: argparse.Namespace) -> None:
    if args.output.suffix.lower() != ".wav":
        raise InputError(f"the output is a WAV file, so end {args.output} in .wav")
    if args.picture:
        if args.picture.suffix.lower() not in PICTURE_SUFFIXES:
            raise InputError(f"end {args.picture} in one of {', '.join(PICTURE_SUFFIXES)}")
        import_extra("matplotlib", "music")
        check_new(args.picture, args.force)
    if args.output.resolve() == args.mixture.resolve():
        raise InputError(f"{args.output} is the mixture itself; choose another name")
    check_new(args.output, args.force)


def _read_mixture(path: Path) -> Mixture:
    with open_audio(path) as file:
        try:
            check_size((file.frames, file.channels))
            return Mixture(file.read(dtype="float32"), file.samplerate)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def _write(
    path: Path, blocks: Iterable[Float32], mixture: Mixture, progress: Progress | None
) -> None:
    """In floats, because a part of a loud mixture can peak above the whole."""
    soundfile, (n_samples, n_channels) = import_extra("soundfile", "music"), mixture.audio.shape
    fs = round(mixture.spectrum.audio_fs)
    try:
        with (
            replacing(path) as file,
            soundfile.SoundFile(
                file.fileno(), "w", fs, n_channels, "FLOAT", format="WAV", closefd=False
            ) as wav,
        ):
            for block in blocks:
                if progress:
                    progress("writing", wav.frames // fs, n_samples // fs + 1)
                wav.write(block)
    except soundfile.SoundFileError as error:
        raise InputError(f"cannot write {path}; is the disk full? ({error})") from error
