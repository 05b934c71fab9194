"""What comes with opsieve besides the program: its CMake project, recipe, completion and Slurm jobs."""

import os
import re
import shutil
from pathlib import Path

import pytest
from commands import FAULTY, HEALTHY, OPSIEVE, environment, run, succeed, summary_of

ROOT = Path(__file__).parent.parent
BUILD = OPSIEVE.parent.parent
ENVIRONMENT = (BUILD / "lib/opsieve/env").resolve()


def configure_parent(folder, languages, fetch_options, rest, *options):
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.28)
        project(parent {languages})
        include(FetchContent)
        FetchContent_Declare(opsieve SOURCE_DIR "{ROOT}" {fetch_options})
        FetchContent_MakeAvailable(opsieve)
        add_library(mine MODULE "{ROOT}/examples/plugin/plugin.c")
        target_link_libraries(mine PRIVATE opsieve::plugin)
        {rest}""")
    return succeed(
        "cmake", "-S", folder, "-B", folder / "built", "-GNinja", "-DCMAKE_C_COMPILER=gcc", *options
    )


def test_a_plugin_fetches_the_headers_alone(tmp_path):
    configure_parent(tmp_path, "C", "SOURCE_SUBDIR include", "")
    assert not re.search("CMAKE_CXX_COMPILER:|Protobuf", (tmp_path / "built/CMakeCache.txt").read_text())
    succeed("cmake", "--build", tmp_path / "built")
    target = f"--target=plugin:{tmp_path}/built/libmine.so"
    succeed(
        OPSIEVE,
        "fuzz",
        target,
        "--ops=Relu",
        "--dtypes=float32",
        "--nodes=1",
        "--cases=5",
        "--seed=1",
        "--out",
        tmp_path / "out",
    )


def test_a_parent_gets_every_library_and_keeps_its_settings(tmp_path):
    version = succeed(OPSIEVE, "--version").split()[1]
    rest = f"""
        add_custom_target(plugins)
        find_package(opsieve {version} REQUIRED)
        add_executable(fuzz EXCLUDE_FROM_ALL "{ROOT}/examples/own-operator/main.cpp")
        target_link_libraries(fuzz PRIVATE opsieve::opsieve opsieve::tensor opsieve::fuzzer)"""
    said = configure_parent(
        tmp_path,
        "C CXX",
        "EXCLUDE_FROM_ALL",
        rest,
        "-DCMAKE_CXX_COMPILER=g++",
        f"-DCMAKE_PREFIX_PATH={ENVIRONMENT}",
        "-DONNXRUNTIME_HEADERS=OFF",
    )
    assert "Skipping the onnxruntime target" in said
    built = tmp_path / "built"
    assert "\nCMAKE_BUILD_TYPE:STRING=\n" in (built / "CMakeCache.txt").read_text()
    assert not (built / "compile_commands.json").exists()

    def compilations(target):
        return [
            line
            for line in succeed("ninja", "-C", built, "-t", "commands", target).splitlines()
            if " -c " in line
        ]

    (own,) = compilations("all")
    assert "-O2" not in own and "-Wall" not in own
    assert all("-O2" in line for line in compilations("opsieve"))


def test_the_recipe_has_every_package_that_the_build_pins():
    recipe = (ROOT / "packaging/conda/recipe.yaml").read_text()
    pins = dict(re.findall(r"- ([\w-]+)=([\d.]+)", (ROOT / "environment.yml").read_text()))
    assert f'cxx_compiler_version: ["{pins["gxx"]}"]' in (ROOT / "packaging/conda/variants.yaml").read_text()
    left_open = {"gxx", "ccache", "numpy", "onnxruntime"}
    assert [name for name in pins.keys() - left_open if f"- {name} {pins[name]}.*" not in recipe] == []


def test_a_copy_without_a_runtime_says_where_to_install_it(tmp_path):
    support = tmp_path / "lib/opsieve"
    support.mkdir(parents=True)
    (support / "env").symlink_to("../..")
    for name in ("opsieve-worker", "litert.so", "onednn.so"):
        shutil.copy(BUILD / "lib/opsieve" / name, support)
    (tmp_path / "bin").mkdir()
    listed = succeed(shutil.copy(OPSIEVE, tmp_path / "bin"), "targets")
    assert f"`{tmp_path}/bin/python3 -m pip install --no-deps ai-edge-litert`" in listed
    assert f"`conda install -p {tmp_path} -c conda-forge onednn`" in listed


def test_bash_completes(tmp_path):
    completed = {
        "fu\t": "fuzz ",
        "fuzz --tar\t": "fuzz --target ",
        "fuzz --target onn\t": "fuzz --target onnxruntime ",
        "fuzz --target=onn\t": "fuzz --target=onnxruntime ",
        "fuzz --target pyt\t": "fuzz --target python:",
        "fuzz --target python:\t": "fuzz --target python:file.py ",
        "fuzz --target=python:fi\t": "fuzz --target=python:file.py ",
        "fuzz --target python:file.py --ops Abs,Rel\t": "fuzz --target python:file.py --ops Abs,Relu ",
        "check \t": "check file.py ",
    }
    (tmp_path / "file.py").touch()
    # Each line is typed into a real shell, and then made the argument of an echo.
    keys = "".join(f"opsieve {typed}'\x01echo '\n" for typed in completed)
    shown = succeed(
        *("bash", "--noprofile", "--norc", "-i"),
        input=f"unset HISTFILE; source '{ROOT}/packaging/completions/opsieve.bash'\n{keys}",
        cwd=tmp_path,
        env=os.environ | {"INPUTRC": os.devnull},
        start_new_session=True,
    )
    assert shown.splitlines() == [f"opsieve {line}" for line in completed.values()]


@pytest.mark.parametrize(("ran", "status"), [([0, 1], 0), ([1], 1)])
def test_a_slurm_job_fails_for_a_lost_shard_and_not_for_findings(tmp_path, ran, status):
    jobs = ROOT / "examples/slurm"
    for index in ran:
        array = {"SLURM_ARRAY_TASK_ID": str(index), "SLURM_ARRAY_TASK_COUNT": "2"}
        options = ["--target", FAULTY, *HEALTHY, "--cases=40", "--jobs=1"]
        succeed(jobs / "shard.sbatch", tmp_path, *options, env=environment("value:Sin") | array)
    result = run(jobs / "merge.sbatch", tmp_path, 2)
    assert (result.returncode, "shard 0 did not finish" in result.stderr) == (status, status == 1)
    summary = summary_of(tmp_path / "all")
    assert (summary["cases"], len(summary["findings"])) == (20 * len(ran), 1)
