"""Small uploads for tests."""

import hashlib
import io
import warnings
import wave
import zipfile


def wav(label="", seconds=0.05, rate=8000):
    """A valid WAV of near silence whose bytes differ for each label."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(hashlib.sha256(label.encode()).digest().ljust(2 * round(seconds * rate), b"\0"))
    return buffer.getvalue()


def digest(label):
    """The hash under which `wav(label)` is stored."""
    return hashlib.sha256(wav(label)).hexdigest()


def wavs(*paths):
    """A distinct WAV at each path, labelled by that path."""
    return {path: wav(path) for path in paths}


def zip_bytes(files, method=zipfile.ZIP_DEFLATED):
    """`files` maps names to text or bytes; a list of pairs may repeat a name."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, content in files.items() if isinstance(files, dict) else files:
            archive.writestr(zipfile.ZipInfo(name) if isinstance(name, str) else name, content, method)
    return buffer.getvalue()


def with_raw_names(files, raw):
    """A zip with further entries, whose names are the bytes in `raw` with the UTF-8 flag unset."""
    placeholders = {name: str(number).rjust(len(name), "@") for number, name in enumerate(raw)}
    data = zip_bytes(files | {placeholders[name]: content for name, content in raw.items()})
    for name, placeholder in placeholders.items():
        data = data.replace(placeholder.encode(), name)
    return data
