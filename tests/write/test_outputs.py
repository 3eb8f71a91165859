import errno
from pathlib import Path

import pytest

from partonic import InputError
from partonic.write.outputs import staged


def write(paths, then=None, **options):
    with staged(paths, **options) as drafts:
        for draft in drafts.values():
            draft.write_text("new")
        if then:
            raise then


def test_an_existing_file_needs_force(tmp_path):
    old = tmp_path / "old"
    old.write_text("old")
    with pytest.raises(InputError, match="--force"):
        write([tmp_path / "other", old], force=False)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    write([old], force=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_never_replaced(tmp_path, link):
    original, alias = tmp_path / "original", tmp_path / "alias"
    original.write_text("data")
    link(alias, original)
    for output, source in ((original, alias), (alias, original), (original, original)):
        with pytest.raises(InputError, match="is an input"):
            write([output], force=True, inputs=[source])
    assert original.read_text() == "data"


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_a_failure_leaves_everything_as_it_was(tmp_path, fault, seen):
    old = tmp_path / "old"
    old.write_text("old")
    with pytest.raises(seen):
        write([old, tmp_path / "new/deep/file"], then=fault, force=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_places_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a folder"):
        write([tmp_path], force=True)
    with pytest.raises(InputError, match="cannot be written"):
        write([tmp_path / "file/below"], force=True)


def test_a_full_disk_names_an_output_wherever_the_others_lie(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [Path("z.pdf"), tmp_path / "z.png"]
    with pytest.raises(InputError, match=r"^z.pdf: cannot be written.*No space"):
        write(paths, then=OSError(errno.ENOSPC, "No space"), force=False)
