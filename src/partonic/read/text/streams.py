"""A file's bytes, local or remote, plain or compressed."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import fsspec

from partonic.errors import InputError
from partonic.read.paths import is_url, reaching

REMOTE_BLOCK_BYTES = 1_000_000
# By default, the library refuses the widest windows of `zstd --long`.
_open_zstd = partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31})
DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": _open_zstd,
    # A frame to be skipped, with which pzstd begins.
    **{bytes([first]) + b"\x2a\x4d\x18": _open_zstd for first in range(0x50, 0x60)},
}


@contextmanager
def reading(
    path: str, kind: str = "", should_be: str = "complete, undamaged and within reach"
) -> Iterator[None]:
    """Whatever fails while bytes are read is reported as that file's fault."""
    try:
        with reaching(path):
            yield
    except InputError, MemoryError:
        raise
    except EOFError:
        raise InputError(f"{path}: the file is cut short. Copy it or make it again") from None
    except Exception as error:  # each compression and each protocol has errors of its own
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{path}: cannot be read{kind} ({type(error).__name__}: {cause}). Check that it is "
            f"{should_be}"
        ) from error


def stream_of(path: str, resources: ExitStack) -> IO[bytes]:
    """The uncompressed bytes, open until `resources` closes."""
    file: IO[bytes]
    if is_url(path):
        system, name = fsspec.url_to_fs(path)
        file = resources.enter_context(system.open(name, "rb", block_size=REMOTE_BLOCK_BYTES))
    else:
        file = resources.enter_context(Path(path).open("rb"))  # noqa: SIM115
    magic = file.read(8)
    file.seek(0)
    for start, decompress in DECOMPRESSORS.items():
        if magic.startswith(start):
            file = resources.enter_context(decompress(file))
    return file


def is_compressed(stream: IO[bytes]) -> bool:
    return isinstance(stream, gzip.GzipFile | bz2.BZ2File | lzma.LZMAFile | zstd.ZstdFile)


@contextmanager
def open_stream(path: str) -> Iterator[IO[bytes]]:
    with reading(path), ExitStack() as resources:
        yield stream_of(path, resources)
