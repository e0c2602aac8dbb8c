"""The command `ewnn run`. tests/experiments/test_survival.py kills it."""

import errno
import warnings

import pytest
from typer.testing import CliRunner

from ewnn.cli import app, main

TEXT = 'method = "gamp"\nd = [10, 100000]\nalpha = 1\n[model]\nactivation = "ReLU"\ngamma = 1\ndelta = 0.1\n'


def test_progress_failures_and_the_dry_run(tmp_path):
    file = tmp_path / "grid.toml"
    file.write_text(TEXT, encoding="utf-8")
    result = CliRunner().invoke(app, ["run", str(file)])
    assert result.exit_code == 1
    assert "2/2 [" in result.output
    assert f"1 of 2 runs are stored in {tmp_path / 'grid' / 'results.csv'}" in result.output
    assert "d = 100000, alpha = 1.0, instance 0): ValueError" in result.output

    result = CliRunner().invoke(app, ["run", str(file), "--dry-run"])
    assert result.exit_code == 0
    assert "2 runs: 1 stored" in result.output and "1 to compute" in result.output and " GB" in result.output


def test_a_folder_that_cannot_be_written_is_bad_input(tmp_path, monkeypatch, capsys):
    def read_only(**_):
        raise OSError(errno.EROFS, "Read-only file system")

    (tmp_path / "grid.toml").write_text(TEXT, encoding="utf-8")
    monkeypatch.setattr("tempfile.TemporaryFile", read_only)
    monkeypatch.setattr("warnings.formatwarning", warnings.formatwarning)  # which main() replaces
    monkeypatch.setattr("sys.argv", ["ewnn", "run", str(tmp_path / "grid.toml")])
    with pytest.raises(SystemExit, match="2"):
        main()
    assert "cannot write to the folder" in capsys.readouterr().err
