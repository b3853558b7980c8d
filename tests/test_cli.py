import json

import pytest

from mlc_core.learners.registry import weights_path

EPISODE = """*SUPPORT*
IN: dax OUT: RED
IN: lug OUT: BLUE
*QUERY*
IN: dax OUT: RED
IN: lug OUT: RED
IN: lug
"""


@pytest.fixture
def episode(tmp_path):
    (tmp_path / "episode.txt").write_text(EPISODE)
    return tmp_path / "episode.txt"


def assert_one_line(result, cause):
    status, out, err = result
    assert status != 0 and out == ""
    assert len(err.splitlines()) == 1 and cause in err


def test_check_passes_the_original_generators_files(cli, reference):
    assert cli("check", *(reference / "episodes").iterdir())[0] == 0


def test_check_names_the_file_and_line(cli, episode):
    episode.write_text(EPISODE + "*GRAMMAR*\ndax -> RED\nlug -> BLUE\nu1 x1 -> [u1] [x1]\n")
    assert_one_line(cli("check", episode), f"{episode}:6: the grammar reads 'lug' as BLUE, not RED")


def test_predict_prints_one_object_a_query(cli, episode):
    status, out, _ = cli("predict", "--jsonl", "--learner", "lookup", episode)
    rows = [
        ("dax", "RED", "RED", "correct"),
        ("lug", "RED", "BLUE", "wrong"),
        ("lug", None, "BLUE", "unscored"),
    ]
    keys = ("file", "input", "target", "prediction", "status")
    assert status == 0
    assert list(map(json.loads, out.splitlines())) == [
        dict(zip(keys, (str(episode), *row), strict=True)) for row in rows
    ]


def test_sampled_files_check_and_are_answered_in_order(cli, tmp_path):
    assert cli("sample", "--episodes", 200, "--out", tmp_path)[0] == 0
    files = sorted(map(str, tmp_path.iterdir()), reverse=True)
    assert len(files) == 200 and cli("check", *files)[0] == 0
    rows = list(map(json.loads, cli("predict", "--jsonl", *files)[1].splitlines()))
    assert [row["file"] for row in rows] == [file for file in files for _ in range(10)]
    assert sum(row["status"] == "correct" for row in rows) > 0.84 * len(rows)


def test_sample_never_overwrites_other_episodes(cli, tmp_path):
    assert cli("sample", "--episodes", 1, "--out", tmp_path)[0] == 0
    first = (tmp_path / "000001.txt").read_text()
    assert_one_line(cli("sample", "--episodes", 2, "--out", tmp_path, "--seed", 1), "exists")
    assert cli("sample", "--episodes", 2, "--out", tmp_path)[0] == 0
    assert (tmp_path / "000001.txt").read_text() == first


@pytest.mark.parametrize("kept", [0, 20, 100_000, -10])
@pytest.mark.parametrize("kind", ["safetensors", "pt"])
def test_a_cut_checkpoint_gets_one_line(cli, episode, kind, kept):
    whole, cut = weights_path("mlc"), episode.with_name(f"cut.{kind}")
    if kind == "pt":
        cli("export-checkpoint", "--out", whole := cut)
    cut.write_bytes(whole.read_bytes()[:kept])
    assert_one_line(cli("predict", "--learner", cut, episode), f"cut.{kind}: cut short")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict --learner mcl episode.txt", "unknown learner 'mcl'"),
        ("predict episode.txt absent.txt", "absent.txt: No such file"),
        ("predict episode.txt malformed.txt", "malformed.txt:8: expected"),
        ("check episode.txt", "no *GRAMMAR* section"),
        ("sample --episodes 0 --out x", "whole number"),
        ("sample --episodes 1 --out episode.txt", "episode.txt"),
        ("train --out x --prior flat", "unknown prior 'flat'"),
        ("train --out x --set step=3", "no 'step'"),
        ("train --out x --set steps=0", "from 1 up"),
        ("train --out x --set soap=maybe", "true or false"),
        ("train --out x --device abacus", "device 'abacus'"),
        ("report --device abacus", "device 'abacus'"),
        ("report --learner lookup --device cuda", "only a network's weights take a device"),
        ("report --learner lookup --learner mlc --device abacus", "device 'abacus'"),
        ("export-checkpoint --learner lookup --out x.pt", "no weights"),
    ],
)
def test_bad_input_gets_one_line(cli, episode, monkeypatch, command, cause):
    monkeypatch.chdir(episode.parent)
    episode.with_name("malformed.txt").write_text(EPISODE + "dax\n")
    assert_one_line(cli(*command.split()), cause)
