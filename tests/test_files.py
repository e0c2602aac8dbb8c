"""Safe writes treat a path as any other tool does."""

import os
import stat
import sys

import pytest

from ewnn._files import remove_drafts, replace

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX modes and links")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("wanted", [0o600, 0o664, 0o444])
def test_a_file_keeps_its_mode(tmp_path, wanted):
    (path := tmp_path / "file").write_bytes(b"old")
    path.chmod(wanted)
    replace(path, b"new")
    assert (path.read_bytes(), mode(path)) == (b"new", wanted)


@pytest.mark.parametrize("umask", [0o002, 0o077])
def test_a_new_file_follows_the_umask(tmp_path, umask):
    before = os.umask(umask)
    try:
        replace(tmp_path / "file", b"new")
    finally:
        os.umask(before)
    assert mode(tmp_path / "file") == 0o666 & ~umask


def test_a_link_still_leads_to_the_file(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (target := tmp_path / "elsewhere" / "file").write_bytes(b"old")
    (link := tmp_path / "link").symlink_to(target)
    replace(link, b"new")
    assert link.is_symlink() and target.read_bytes() == b"new"

    (draft := target.with_name(".file.0123abcd.part")).touch()
    remove_drafts(tmp_path, "link")
    assert not draft.exists()
