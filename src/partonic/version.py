"""The installed version, and a digest of the code itself."""

import hashlib
from importlib.metadata import distributions, version
from pathlib import Path

__version__ = version("partonic")

PACKAGE = Path(__file__).parent


def code_digest(*libraries: str) -> str:
    """It changes with any of our source files, and with the versions of these libraries.

    Work that is kept for later is named after it, since code changes under one version number.
    """
    # A library that is missing is reported where it is needed, with its install command.
    versions = [[found.version for found in distributions(name=name)] for name in libraries]
    digest = hashlib.sha256(repr(versions).encode())
    for name in sorted(path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py")):
        digest.update(name.encode() + hashlib.sha256((PACKAGE / name).read_bytes()).digest())
    return digest.hexdigest()
