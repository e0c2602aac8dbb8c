"""A program written against a release keeps working: nothing that was public goes, or changes its meaning."""

import json
from pathlib import Path

import pytest

from tests.compatibility.surface import surface

RELEASES = sorted(Path(__file__).with_name("released").glob("surface-*.json"))


@pytest.fixture(scope="module")
def today():
    return surface()


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def accepts_old_calls(old, new):
    """Whether each old argument keeps its name, place and default, and each new one is optional."""
    by_position = [argument for argument in old if argument[1].startswith("POSITIONAL")]
    added = [argument for argument in new if argument not in old]
    return (
        new[: len(by_position)] == by_position
        and all(argument in new for argument in old)
        and all(default is not None or kind.startswith("VAR") for _, kind, default in added)
    )


def test_no_name_goes(released, today):
    assert set(released["names"]) - set(today["names"]) == set()


@pytest.mark.parametrize("part", ["members", "flags", "parameters"])
def test_no_member_flag_or_chapter_parameter_goes(released, today, part):
    lost = {key: set(names) - set(today[part].get(key, [])) for key, names in released[part].items()}
    assert {key: names for key, names in lost.items() if names} == {}


def test_no_command_needs_a_new_flag(released, today):
    added = [set(today["flags"][command]) - set(flags) for command, flags in released["flags"].items()]
    assert [flag for flags in added for flag in flags if "required" in flag] == []


def test_every_call_still_works(released, today):
    now = today["signatures"]
    broken = [name for name, old in released["signatures"].items() if not accepts_old_calls(old, now[name])]
    assert broken == []


def test_downloaded_notebooks_still_find_what_they_import(released):
    assert "from ewnn.model.overlaps import covariance" in released["imports"]
    for line in released["imports"]:
        exec(line, {})


def test_the_comparison_of_calls_can_fail():
    a, b = ["a", "POSITIONAL_OR_KEYWORD", None], ["b", "POSITIONAL_OR_KEYWORD", "1"]
    assert accepts_old_calls([a, b], [a, b, ["c", "KEYWORD_ONLY", "None"]])
    for new in ([a], [b, a], [a, [*b[:2], "2"]], [a, b, ["c", "KEYWORD_ONLY", None]]):
        assert not accepts_old_calls([a, b], new)
