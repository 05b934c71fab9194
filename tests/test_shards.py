"""--shard and merge."""

import shutil
import subprocess
from pathlib import Path

import pytest
from commands import FAULTY, HEALTHY, OPSIEVE, environment, fuzz, ids_in, opsieve, summary_of

FAULTS = ["value:Sin", "value:Sin,crash:Abs", "", "refuse:Neg"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    for index, fault in enumerate(FAULTS):
        out = folder / str(index)
        fuzz(out, "--cases", 202, "--shard", f"{index}/4", "--corpus", out / "corpus", fault=fault)
    return folder


@pytest.fixture
def shards(stored, tmp_path):
    return [shutil.copytree(stored / str(index), tmp_path / str(index)) for index in range(4)]


def merge(*folders, out):
    return opsieve("merge", *folders, "--out", out)


def counts(folder):
    summary = summary_of(folder)
    findings = {finding["id"]: finding["count"] for finding in summary["findings"]}
    assert len(findings) == len(summary["findings"])
    return summary["cases"], summary["executions"], summary["reach"], findings


def test_merged_shards_hold_the_cases_asked_for_and_each_finding_once(shards, tmp_path):
    out = tmp_path / "all"
    result = merge(*shards, out=out)
    assert (result.returncode, result.stderr) == (1, "")
    cases, _, _, findings = counts(out)
    assert [counts(shard)[0] for shard in shards] == [51, 51, 50, 50] and cases == 202
    assert ids_in(shards[0]) & ids_in(shards[1])
    assert findings == {
        name: sum(counts(shard)[3].get(name, 0) for shard in shards)
        for name in set.union(*map(ids_in, shards))
    }
    bred = {path.name for shard in shards for path in (shard / "corpus").iterdir()}
    assert {path.name for path in (out / "corpus").iterdir()} == bred != set()
    for shard in shards:
        shutil.rmtree(shard)
    assert f"{len(findings)} are fixed" in opsieve("replay", out).stdout


def test_shards_share_no_case(tmp_path):
    for name, shard in (("a", "0/2"), ("b", "1/2"), ("again", "1/2")):
        fuzz(tmp_path / name, "--cases", 80, "--jobs", 1, "--shard", shard)
    assert counts(tmp_path / "a") != counts(tmp_path / "b") == counts(tmp_path / "again")


def test_a_campaign_counts_once_however_it_comes(shards, tmp_path):
    whole, left, right = (tmp_path / name for name in ("whole", "left", "right"))
    merge(*shards, out=whole)
    once = counts(whole)
    merge(*shards, shards[0], whole, out=whole)
    assert counts(whole) == once
    merge(*shards[:3], out=left)
    merge(*shards[1:], out=right)
    merge(right, out=left)
    assert counts(left) == once
    merge(*shards[1:], out=shards[0])
    assert counts(shards[0]) == once


def test_all_may_go_on_between_merges(shards, tmp_path):
    out = tmp_path / "all"
    merge(*shards, out=out)
    fuzz(shards[2], "--cases", 40, "--shard", "2/4")
    fuzz(out, "--cases", 7)
    assert summary_of(out)["cases"] == 209
    merge(*shards, out=out)
    assert summary_of(out)["cases"] == 219
    assert len(list((out / "parts").iterdir())) == 5


def test_one_folder_may_take_one_shard_after_another(tmp_path):
    for shard in ("0/2", "1/2"):
        fuzz(tmp_path / "both", "--cases", 20, "--shard", shard)
    result = merge(tmp_path / "both", out=tmp_path / "all")
    assert (result.returncode, result.stderr, summary_of(tmp_path / "all")["cases"]) == (0, "", 20)


def test_missing_shards_are_named(shards, tmp_path):
    assert "missing shards: 1/4, 3/4" in merge(shards[0], shards[2], out=tmp_path / "all").stderr
    assert summary_of(tmp_path / "all")["missing_shards"] == ["1/4", "3/4"]
    assert merge(shards[1], shards[3], out=tmp_path / "all").stderr == ""


def test_what_cannot_be_merged_is_refused_before_anything_changes(shards, tmp_path):
    opsieve("fuzz", "--target", "litert", "--ops", "Neg", "--cases", 1, "--out", tmp_path / "other")
    before = counts(shards[0])
    for folder, words in (("other", "against litert"), ("absent", "holds no campaign")):
        result = merge(shards[1], tmp_path / folder, out=shards[0])
        assert result.returncode == 2 and words in result.stderr
    assert counts(shards[0]) == before and ids_in(shards[0]) == set(before[3])


def slurm(task, first, last, count, step=1):
    values = {"ID": task, "MIN": first, "MAX": last, "COUNT": count, "STEP": step}
    return {f"SLURM_ARRAY_TASK_{name}": str(value) for name, value in values.items()}


@pytest.mark.parametrize(
    ("variables", "options", "expected"),
    [
        (slurm(4, 1, 4, 4), [], (3, 4, 3)),
        (slurm(20, 0, 20, 3, step=10), [], (2, 3, 4)),
        (slurm(4, 1, 4, 4), ["--shard", "0/1"], (0, 1, 12)),
        ({"JOB_COMPLETION_INDEX": "1", "OPSIEVE_SHARDS": "2"}, [], (1, 2, 6)),
        ({"JOB_COMPLETION_INDEX": "5"}, [], (5, 0, 12)),
        (slurm(9, 1, 9, 3), [], "not evenly numbered"),
        ({"JOB_COMPLETION_INDEX": "2", "OPSIEVE_SHARDS": "2"}, [], "leaves no room"),
        *(({}, ["--shard", text], "--shard takes I/N") for text in ("4/4", "1", "a/b", "0/0", "1/2/3")),
    ],
)
def test_the_shard_comes_from_the_scheduler(tmp_path, variables, options, expected):
    command = [OPSIEVE, "fuzz", "--target", FAULTY, *HEALTHY, "--cases", "12", "--out", tmp_path, *options]
    result = subprocess.run(command, env=environment() | variables, capture_output=True, text=True)
    if isinstance(expected, str):
        assert result.returncode == 2 and expected in result.stderr
    else:
        summary = summary_of(tmp_path)
        assert (summary["shard"]["index"], summary["shard"]["count"], summary["cases"]) == expected


def test_a_campaign_of_format_1_opens_whole(tmp_path):
    """Never change the sample: users have such folders."""
    sample = Path(__file__).parent / "report/samples/campaign_1"
    out = tmp_path / "all"
    assert "missing shards: 0/2" in merge(sample, out=out).stderr
    assert counts(out) == counts(sample) and summary_of(out)["corpus"]["cases"] == 1
    plan = "brittle:Sin,primer:Abs"
    assert "1 of 1 findings still fail" in opsieve("replay", out, "--target", FAULTY, fault=plan).stdout
