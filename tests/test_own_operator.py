"""examples/own-operator, built as a user would: out of the tree, against an installed opsieve."""

import shutil
from pathlib import Path

from commands import OPSIEVE, run, succeed, summary_of

EXAMPLE = Path(__file__).parent.parent / "examples/own-operator"
BUILD = OPSIEVE.parent.parent


def test_the_example_passes_and_a_fault_in_it_is_found(tmp_path):
    source, built = shutil.copytree(EXAMPLE, tmp_path / "source"), tmp_path / "built"
    succeed("cmake", "--install", BUILD, "--prefix", tmp_path / "opsieve")
    prefixes = f"-DCMAKE_PREFIX_PATH={tmp_path}/opsieve;{tmp_path}/opsieve/lib/opsieve/env"
    succeed(
        "cmake",
        "-S",
        source,
        "-B",
        built,
        "-GNinja",
        prefixes,
        "-DCMAKE_C_COMPILER=gcc",
        "-DCMAKE_CXX_COMPILER=g++",
    )
    succeed("cmake", "--build", built)
    succeed("./kernel_test", cwd=built)

    kernel = source / "kernel.c"
    kernel.write_text(kernel.read_text().replace("i < count;", "i < count - (count % 16 == 15);"))
    succeed("cmake", "--build", built)
    fuzz = [
        "./fuzz",
        "fuzz",
        "--target=plugin:libkernel.so",
        "--cases=500",
        "--seed=1",
        "--sizes=1e3",
        "--out=bad",
    ]
    assert run(*fuzz, cwd=built).returncode == 1
    (finding,) = summary_of(built / "bad")["findings"]
    assert finding["kind"] == "unwritten"
    assert run("./fuzz", "replay", f"bad/findings/{finding['id']}", cwd=built).returncode == 1
