"""Image and audio files: telling what they are, checking them, and making them fit for a browser."""

import io
import re
import warnings

from hatl.errors import HatlError
from hatl.files import limits
from hatl.files.items import Attachments

ENDINGS = {
    "image": (".jpg", ".jpeg", ".jfif", ".png", ".gif", ".webp", ".avif", ".bmp", ".tif", ".tiff", ".pgm", ".ppm"),
    "audio": (".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff", ".au"),
}
# Pillow can read more, but some of its formats start other programs.
_IMAGE_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP", "TIFF", "PPM")
_SIGNATURES = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG",
    "image/gif": rb"GIF8",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
    "image/bmp": rb"BM",
    "image/tiff": rb"II[*+]\0|MM\0[*+]",
    "image/x-portable-anymap": rb"P[1-6]\s",
    "audio/wav": rb"(RIF[FX]|RF64)....WAVE",
    "audio/flac": rb"fLaC",
    "audio/ogg": rb"OggS",
    "audio/mpeg": rb"ID3|\xff[\xe2-\xff]",
    "audio/aiff": rb"FORM....AIF",
    "audio/basic": rb"\.snd",
}
_BROWSER_WAV = re.compile(rb"RIFF....WAVEfmt ....\x01\0", re.DOTALL)
_UNKNOWN = "application/octet-stream"


def media_type(data: bytes) -> str:
    """The MIME type, from the content alone. Never one that a browser would run."""
    return next((mime for mime, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), _UNKNOWN)


def for_browser(data: bytes) -> tuple[bytes, str]:
    """The file and its MIME type: as it is if browsers know its format, and as PNG or WAV otherwise."""
    mime, file = media_type(data), io.BytesIO()
    if mime in ("image/tiff", "image/x-portable-anymap"):
        from PIL import Image, ImageOps

        image = ImageOps.exif_transpose(Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS))
        if image.mode.startswith(("I", "F")):  # more than 8 bits, of which instruments use only a part
            import numpy as np

            levels = np.nan_to_num(np.asarray(image, dtype=float))
            image = Image.fromarray(((levels - levels.min()) * (255 / (np.ptp(levels) or 1))).astype(np.uint8))
        image.convert("RGBA" if image.has_transparency_data else "RGB").save(file, "PNG", compress_level=1)
        return file.getvalue(), "image/png"
    if mime in ("audio/aiff", "audio/basic") or (mime == "audio/wav" and not _BROWSER_WAV.match(data)):
        import soundfile

        samples, rate = soundfile.read(io.BytesIO(data), dtype="float32")
        soundfile.write(file, samples, rate, format="WAV", subtype="PCM_16")
        return file.getvalue(), "audio/wav"
    return data, mime


def checked_attachments(name: str, files: list[bytes]) -> Attachments | None:
    """Files that came inside a table's cells, if they are images or sounds."""
    role = media_type(files[0]).partition("/")[0]
    if role not in ENDINGS:
        return None
    for row, file in enumerate(files, 1):
        check_media(f"{name}, row {row}", role, file)
    return Attachments(role, len(files), files.__getitem__)


def check_media(name: str, role: str, data: bytes) -> None:
    """Refuse a file that is not a whole image or sound, or is past the limits."""
    try:
        if not media_type(data).startswith(role):
            raise ValueError("unknown format")
        (_check_image if role == "image" else _check_audio)(name, data)
    except HatlError:
        raise
    except Exception:  # the decoders raise errors of every kind
        raise HatlError(f"{name} is damaged, or is not an {role} file; mend or remove it") from None


def _check_image(name: str, data: bytes) -> None:
    from PIL import Image

    with warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS)
            pixels = image.width * image.height
        except Image.DecompressionBombError:
            pixels = limits.MAX_PIXELS + 1
        limits.check(name, pixels, limits.MAX_PIXELS, "pixels")
        image.draft("L", (1, 1))  # a JPEG is then read to its end at an eighth of its size
        image.load()


def _check_audio(name: str, data: bytes) -> None:
    import soundfile

    with soundfile.SoundFile(io.BytesIO(data)) as sound:
        limits.check(name, sound.frames * sound.channels, limits.MAX_AUDIO_SAMPLES, "samples")
        if not sum(len(block) for block in sound.blocks(1 << 16, dtype="int16")):
            raise ValueError("no sound")
