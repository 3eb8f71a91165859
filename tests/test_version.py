from partonic import version


def test_the_digest_follows_the_source_and_the_libraries_but_not_the_place(tmp_path, monkeypatch):
    def digest(folder, text, *libraries):
        (tmp_path / folder / "deep").mkdir(parents=True)
        (tmp_path / folder / "deep/module.py").write_text(text)
        (tmp_path / folder / "deep/module.nbi").write_text(folder)
        monkeypatch.setattr(version, "PACKAGE", tmp_path / folder)
        return version.code_digest(*libraries)

    first = digest("first", "FACTOR = 1")
    assert digest("moved", "FACTOR = 1") == first
    assert digest("edited", "FACTOR = 2") != first
    assert digest("upgraded", "FACTOR = 1", "numpy") != first
    assert digest("lacking", "FACTOR = 1", "not-installed") != first
