"""Writes a model for C++ or for an ONNX runtime."""

from pathlib import Path

from partonic.errors import InputError, require_extra
from partonic.export.header import header_text
from partonic.pipeline.models import ModelLike, as_model
from partonic.pipeline.passes import files_read
from partonic.write.outputs import PathLike, staged

HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx")


def export_model(model: ModelLike, output: PathLike, *, force: bool = False) -> Path:
    """Write a model as a C++ header that needs no library, or as an ONNX file.

    Parameters
    ----------
    model
        A `Model`, or the path of its file.
    output
        The file to write. It ends in ``.h``, ``.hh``, ``.hpp`` or ``.hxx`` for C++, or in
        ``.onnx``, which needs the extra `onnx`.
    force
        Whether to replace outputs that exist.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Raises
    ------
    InputError
        If the suffix is unknown, the model cannot be read or exported, or the output cannot be
        written.
    """
    loaded, path = as_model(model), Path(output)
    training_files = [origin.name for origin in loaded.provenance.inputs]
    with staged([path], force=force, inputs=files_read([], None, model, *training_files)) as drafts:
        if path.suffix.lower() in HEADER_SUFFIXES:
            content = header_text(loaded, path.stem).encode("ascii")
        elif path.suffix.lower() != ".onnx":
            raise InputError(f"{path}: names no format. End it in .h for C++, or in .onnx")
        else:
            require_extra("onnx", f"{path}: writing it")
            from partonic.export.onnx_model import onnx_bytes

            content = onnx_bytes(loaded)
        drafts[path].write_bytes(content)
    return path
