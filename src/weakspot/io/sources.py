"""From a path, a pattern or standard input to bytes, unpacked and decoded."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from pathlib import Path
from typing import Any

from weakspot.errors import DataError
from weakspot.io.limits import check_unpacked
from weakspot.io.remote import without_secrets
from weakspot.io.text_files import to_utf8
from weakspot.wording import listed, suggestion

STANDARD_INPUT = "-"

_PACKERS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, rb"\xfd7zXZ\x00": lzma}
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)
_CHUNK = 1 << 24
_TABLE_ENDING = re.compile(
    r"(?i)\.(csv|tsv|parquet|arrow|feather|jsonl?|ndjson|xls[xmb]?|ods|eval)(\.(gz|bz2|xz|zip))?$"
)
_UNREADABLE = {
    rb"\x80[\x02-\x05]": "a pickle, which is never loaded because it can run code",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    rb"SQLite format 3": "an SQLite database",
    rb"%PDF-": "a PDF document",
    rb"\x93NUMPY": "a NumPy array",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML",
    rb"version https://git-lfs": 'a Git LFS pointer (run "git lfs pull" to fetch the data)',
}


def paths_of(source: str) -> list[str]:
    """The files that a path or a pattern names, in order of name."""
    path = os.path.expanduser(source)
    if source == STANDARD_INPUT or (os.path.exists(path) and not os.path.isdir(path)):
        return [path]
    if os.path.isdir(path):
        example = os.path.join(source, "*.parquet")
        raise DataError(f"{source} is a folder. Name a file, or a pattern such as '{example}'.")
    if re.match(r"\w[\w+]+://", source):
        raise DataError(
            f"{without_secrets(source)} is a URL, and weakspot only reads local files. Download "
            "it first. For a database, pass an Ibis table."
        )
    if re.search(r"[*?\[]", path) and "\0" not in path:
        if matches := sorted(filter(os.path.isfile, glob.glob(path, recursive=True))):
            return matches
        raise DataError(f"No file matches {source}. Check the path.")
    folder, name = os.path.split(path)
    nearest = suggestion(name, glob.glob("*", root_dir=folder or None), "files")
    hint = f" {nearest}" if nearest.endswith("?") else ""
    raise DataError(f"Cannot read {source}: there is no such file. Check the path.{hint}")


def without_table_ending(path: str) -> str:
    """A bare .zip or .gz stays, since an archive often lies beside the tables that it held."""
    return _TABLE_ENDING.sub("", path)


def content_of(path: str, name: str) -> bytes:
    if path == STANDARD_INPUT and (sys.stdin is None or sys.stdin.isatty()):
        raise DataError("'-' reads standard input, but nothing is piped in. Name a file.")
    try:
        content = sys.stdin.buffer.read() if path == STANDARD_INPUT else Path(path).read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    try:
        return _unpacked(content, name)
    except (*_DAMAGE, zipfile.BadZipFile) as error:
        raise DataError(f"{name} cannot be unpacked ({error}). Copy or export it again.") from error


def table_text(content: bytes, name: str, notes: list[str], encoding: str | None = None) -> bytes:
    """The text in UTF-8, with plain line ends and without what surrounds a pasted table."""
    for signature, what in _UNREADABLE.items():
        if re.match(signature, content[:200]):
            raise DataError(f"{name} is {what}. Save the table as CSV or Parquet.")
    content = to_utf8(content, name, notes, encoding)
    start = content[:4096]
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]", start)) > 2 + len(start) / 50:
        raise DataError(f"{name} is not a table in a known format. Save it as CSV or Parquet.")
    content = content.replace(b"\0", b"").lstrip(b"\n")
    if content.startswith(b"```"):
        content = content.partition(b"\n")[2].rstrip().removesuffix(b"```")
    if not content or content.isspace():
        raise DataError(f"{name} is empty. Pass a table with a header and one row for each case.")
    return content


def _unpacked(content: bytes, name: str) -> bytes:
    for signature, packer in _PACKERS.items():
        if re.match(signature, content):
            return _drained(packer.open(io.BytesIO(content)), len(content), name)
    if not content.startswith(b"PK\x03\x04"):
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_unpacked(sum(member.file_size for member in archive.infolist()), len(content), name)
    members = [one for one in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", one)]
    if "content.xml" in members or any(member.startswith("xl/") for member in members):
        return content  # A workbook.
    if len(members) != 1:
        raise DataError(
            f"The archive {name} holds {listed(members) or 'nothing'}, instead of exactly one "
            "file. Unpack it and name the file to read."
        )
    return archive.read(members[0])


def _drained(stream: io.BufferedIOBase, packed_size: int, name: str) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(_CHUNK):
        chunks.append(chunk)
        size += len(chunk)
        check_unpacked(size, packed_size, name)
    return b"".join(chunks)
