"""From a file's bytes to text."""

import codecs
import gzip
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

import charset_normalizer

from fairaudit import InputError, SourceRequest

SAMPLE_BYTES = 1 << 20
#: In order of trust: bytes that are valid UTF-8 are almost never meant as anything else.
ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252 (Western European)"}
EXAMPLES = "--encoding cp1250 (Central European) or --encoding cp1251 (Cyrillic)"


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    cautions: Sequence[str] = ()

    @property
    def is_utf_8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    @property
    def has_mark(self) -> bool:
        """Whether it starts with UTF-8's byte-order mark."""
        with open_bytes(self.path) as file:
            return file.read(3) == codecs.BOM_UTF8

    @contextmanager
    def open(self, newline: str | None = None) -> Iterator[IO[str]]:
        encoding = "utf_8_sig" if self.is_utf_8 else self.encoding
        try:
            with io.TextIOWrapper(open_bytes(self.path), encoding, newline=newline) as file:
                # A name such as utf-16-le leaves the byte-order mark in the text.
                if file.read(1) != "\ufeff":
                    file.seek(0)
                yield file
        except UnicodeError:
            raise InputError(
                f"{self.path.name} is not all text in {ENCODINGS.get(self.encoding, self.encoding)}. "
                f"Name the encoding that it was saved in, such as {EXAMPLES}, or save it as UTF-8."
            ) from None

    def plain_copy(self, target: Path) -> Path:
        """As DuckDB needs it: in UTF-8, with one kind of line end and no line of spaces."""
        with self.open() as original, target.open("w", encoding="utf-8") as copy:
            copy.writelines("\n" if line.isspace() else line for line in original)
        return target


def text_file(request: SourceRequest) -> TextFile:
    path, named = request.path, request.config.encoding
    if named is not None:
        return TextFile(path, known_encoding(named))
    encoding = _encoding(path)
    caution = (
        f"{path.name} is not UTF-8, and was read as {ENCODINGS[encoding]}. If names look wrong, give its encoding "
        f"with {EXAMPLES}, for example."
    )
    return TextFile(path, encoding, [] if encoding == "utf_8" else [caution])


def known_encoding(name: str) -> str:
    try:
        # Unlike codecs.lookup, this refuses codecs that are not for text, such as base64.
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(f"there is no encoding '{name}'. Give a name such as {EXAMPLES}, or utf-8.") from None
    return name


def compression(path: Path) -> Literal["gzip", "none"]:
    """In DuckDB's words. It would not know the ending .GZ."""
    return "gzip" if path.suffix.lower() == ".gz" else "none"


def open_bytes(path: Path) -> IO[bytes]:
    return gzip.open(path) if compression(path) == "gzip" else path.open("rb")  # type: ignore[return-value]


def _encoding(path: Path) -> str:
    """Judged on the first part of the file that is not plain ASCII, however far down that is."""
    with open_bytes(path) as file:
        while (sample := file.read(SAMPLE_BYTES)).isascii():
            if not sample:
                return "utf_8"
        if rest := file.readline(SAMPLE_BYTES):
            # End the sample between two characters, also in UTF-16.
            sample = (sample + rest)[: (len(sample) + len(rest)) // 2 * 2] if rest.endswith(b"\n") else sample + rest
    matches = charset_normalizer.from_bytes(sample, cp_isolation=list(ENCODINGS), threshold=1)
    if not matches:
        raise InputError(
            f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding, such as {EXAMPLES}, or "
            "save it as UTF-8."
        )
    return min((match.encoding for match in matches), key=list(ENCODINGS).index)
