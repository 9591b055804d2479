"""An uploaded zip, opened within limits. Whatever is wrong with it becomes a refusal."""

import hashlib
import io
import marshal
import re
import stat
import struct
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from ttsjudge.app.intake.names import PATH_CHARS, inner_path
from ttsjudge.app.intake.problems import Problems, quoted
from ttsjudge.app.intake.text import code_pages
from ttsjudge.batch import Limits
from ttsjudge.errors import Refusal, TooLarge

MOST_ENTRIES = 160_000
DIRECTORY_BYTES = 20 << 20

_CHUNK = 1 << 20
_KEPT = (
    "orig_filename",
    "header_offset",
    "flag_bits",
    "compress_type",
    "compress_size",
    "file_size",
    "CRC",
    "external_attr",
)
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, NotImplementedError, OverflowError)
_LITTER = re.compile(r"(?:\A|/)(?:(?:__MACOSX|\.ipynb_checkpoints|\.git)/|\._|~\$)")
_METHODS = {9: "Deflate64", 12: "bzip2", 14: "LZMA", 93: "Zstandard", 95: "XZ", 98: "PPMd"}
_LOOKALIKES = {
    b"\x1f\x8b": "a gzip file",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!": "a RAR archive",
    b"RIFF": "a WAV file",
}
_REMEDY = "Make it again with `zip -r batch.zip FOLDER`, or give the folder to `ttsjudge submit`."


class _GuardedFile(io.BufferedReader):
    """`zipfile` reads the whole directory in one call and then builds an object for each entry, whatever count the
    zip declares. That read is the only large one, so it is the place to refuse."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self.size = path.stat().st_size
        self.listing = True

    def read(self, size: int | None = -1, /) -> bytes:
        if (size or 0) > DIRECTORY_BYTES:
            raise TooLarge(
                f"The zip's list of files is past the limit of {DIRECTORY_BYTES >> 20} MiB. Split the batch."
            )
        data = super().read(size)
        if self.listing and data.count(b"PK\x01\x02") > MOST_ENTRIES:
            raise TooLarge(f"The zip has more than the limit of {MOST_ENTRIES:,} entries. Split the batch.")
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if whence == io.SEEK_SET and not 0 <= offset <= self.size:  # The OSError would pass for a fault of the disk.
            raise zipfile.BadZipFile
        return super().seek(offset, whence)


class Archive:
    """The files of a zip by clean path, without folders and the litter of operating systems."""

    def __init__(self, zipped: zipfile.ZipFile, lang: str) -> None:
        self._zip = zipped
        # A ZipInfo takes some 700 bytes. All are packed into one buffer, and freed before anything lasting is built.
        packed = io.BytesIO()
        for path, info in _readable(zipped.infolist(), lang):
            marshal.dump((path, marshal.dumps([getattr(info, name) for name in _KEPT], 2)), packed)
        zipped.filelist.clear()
        zipped.NameToInfo.clear()
        self.files: dict[str, bytes] = {}
        problems, end = Problems(), packed.tell()
        packed.seek(0)
        while packed.tell() < end:
            path, fields = marshal.load(packed)
            if len(path) > PATH_CHARS:
                problems.add(f"The name {quoted(path)} is past the limit of {PATH_CHARS:,} characters.", size=True)
            elif path in self.files:
                problems.add(f"The zip has a repeated entry name, {quoted(path)}. {_REMEDY}")
            self.files[path] = fields
        problems.refuse()

    def info(self, path: str) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo()
        for name, value in zip(_KEPT, marshal.loads(self.files[path]), strict=True):
            setattr(info, name, value)
        return info

    def is_link(self, path: str) -> bool:
        return stat.S_IFMT(self.info(path).external_attr >> 16) == stat.S_IFLNK

    def chunks(self, path: str) -> Iterator[bytes]:
        """Never more bytes than the entry declares: zipfile stops there, and the checksum then exposes the lie."""
        try:
            with self._zip.open(self.info(path)) as entry:
                while chunk := entry.read(_CHUNK):
                    yield chunk
        except _DAMAGE as error:
            raise Refusal(f"The zip is damaged: {quoted(path)} cannot be unpacked. {_REMEDY}") from error

    def stage(self, path: str, folder: Path) -> str:
        """Unpack a file into `folder` under its SHA-256, and return that. Several threads may do so at once."""
        partial, pieces = folder / f"partial-{threading.get_ident()}", self.chunks(path)
        head = list(islice(pieces, 2))
        digest = hashlib.sha256(b"".join(head))
        if len(head) < 2 and (folder / digest.hexdigest()).exists():
            return digest.hexdigest()
        try:
            with partial.open("wb") as file:
                file.writelines(head)
                for chunk in pieces:
                    digest.update(chunk)
                    file.write(chunk)
            name = digest.hexdigest()
            if not (folder / name).exists():  # Renaming over a file would wait for the disk.
                partial.rename(folder / name)
        finally:
            partial.unlink(missing_ok=True)
        return name


@contextmanager
def open_archive(path: Path, lang: str, limits: Limits) -> Iterator[Archive]:
    with _GuardedFile(path) as file:
        if file.size > limits.upload_bytes:
            raise TooLarge(f"The zip is {file.size:,} bytes; the limit is {limits.upload_bytes:,}. Split the batch.")
        start = file.read(4)
        try:
            zipped = zipfile.ZipFile(file)
        except _DAMAGE as error:
            raise Refusal(f"{_diagnosis(start)} {_REMEDY}") from error
        file.listing = False
        with zipped:
            if (size := sum(info.file_size for info in zipped.infolist())) > limits.unpacked_bytes:
                raise TooLarge(
                    f"The zip unpacks to {size:,} bytes; the limit is {limits.unpacked_bytes:,}. Split the batch."
                )
            if sum(info.compress_size for info in zipped.infolist()) > file.size:
                raise Refusal(f"The zip is damaged: its entries overlap or run past its end. {_REMEDY}")
            yield Archive(zipped, lang)


def _diagnosis(start: bytes) -> str:
    if start.startswith(b"PK"):
        return "The zip is truncated or damaged: its list of files cannot be read."
    if not start:
        return "The upload is empty, not a zip."
    kind = next((f" but {kind}" for magic, kind in _LOOKALIKES.items() if start.startswith(magic)), "")
    return f"The upload is not a zip{kind}."


def _readable(infos: list[zipfile.ZipInfo], lang: str) -> Iterator[tuple[str, zipfile.ZipInfo]]:
    for info, name in zip(infos, _names(infos, code_pages(lang)[1]), strict=True):
        path = inner_path(name)
        if not path or name.endswith(("/", "\\")) or _LITTER.search(path):
            continue
        if info.flag_bits & _ENCRYPTED:
            raise Refusal(f"The zip is encrypted, and must have no password. {_REMEDY}")
        # zipfile would read bzip2 and LZMA, but with no bound on the memory that one block takes.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            method = _METHODS.get(info.compress_type, f"method {info.compress_type}")
            raise Refusal(f"The zip is compressed with {method}; only Deflate or no compression is read. {_REMEDY}")
        yield path, info


def _names(infos: list[zipfile.ZipInfo], page: str) -> Iterator[str]:
    """Without the flag zipfile assumes cp437, but Linux and macOS write UTF-8 and Windows its own code page.

    A short name in a code page can be valid UTF-8 by chance, so the zip's other names decide which is tried first.
    """

    def recoded(info: zipfile.ZipInfo, encoding: str) -> str:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode(encoding)
        return ""

    def unflagged(info: zipfile.ZipInfo) -> bool:
        return not (info.flag_bits & _UTF8_NAME or info.filename.isascii()) and info.filename == info.orig_filename

    votes = sum(1 if recoded(info, "utf-8") else -1 for info in filter(unflagged, infos))
    first, second = ("utf-8", page) if votes > 0 else (page, "utf-8")
    for info in infos:
        yield (unflagged(info) and (recoded(info, first) or recoded(info, second))) or info.filename
