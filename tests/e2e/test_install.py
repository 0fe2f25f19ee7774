"""What is installed, and the ways of installing it.

Every build here shares the checkout's compiled dependencies. INSTALL_BUILD_FLAGS="--profile dev" makes them
development builds.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from harness import BINARY, CLIP, ROOT, TINY, WAV2VEC2, environment, transcribe

TARGET = os.environ.get("CARGO_TARGET_DIR", ROOT / "target")
BUILD_FLAGS = shlex.split(os.environ.get("INSTALL_BUILD_FLAGS", "--profile release"))
MATURIN, PIPX, UV = "maturin==1.17.3", "pipx==1.21.8", "uv==0.14.0"
# What the program says before it does without pip and uv.
OTHER_WAY = "trying github.com"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_bash_completes_commands_and_flags():
    def completed(*words):
        ask = 'COMP_WORDS=(transcribe "$@"); COMP_CWORD=$#; _transcribe transcribe "${@: -1}"; '
        ask += 'echo "${COMPREPLY[@]}"'
        return run("bash", "-c", transcribe("completions", "bash").stdout + ask, "-", *words).split()

    assert completed("wor") == ["worker"] and completed("serve", "--data") == ["--data-dir"]
    assert all("data-dir" in transcribe("completions", shell).stdout for shell in ["zsh", "fish"])


def test_the_pip_of_the_programs_own_environment_is_found_through_a_link(tmp_path):
    """As pipx and uv lay it out: only a link to the program is on the path."""
    for folder in "environment", "path":
        (tmp_path / folder).mkdir()
    (tmp_path / "path/transcribe").symlink_to(shutil.copy(BINARY, tmp_path / "environment/transcribe"))
    python = tmp_path / "environment/python"
    python.write_text('#!/bin/sh\n[ "$3" = --version ] && exit\necho "no index for $2 $3" >&2\nexit 1\n')
    python.chmod(0o755)
    # With a proxy that cannot be understood, no request is made.
    settings = {"https_proxy": "none://", "no_proxy": "", "NO_PROXY": "", "ORT_DYLIB_PATH": ""}
    settings |= {"PATH": str(tmp_path / "path"), "TRANSCRIBE_CACHE": tmp_path / "cache"}
    said = transcribe(CLIP, "--model", TINY, binary="transcribe", env=settings, check=False).stderr
    (tmp_path / "environment/transcribe").unlink()
    assert f'{python} -m pip said "no index for pip install"' in said and OTHER_WAY in said


@pytest.mark.slow
def test_the_library_example_writes_subtitles(tmp_path):
    audio = shutil.copy(CLIP, tmp_path)
    run("cargo", "run", "--locked", "--example", "subtitles", "--", audio, TINY, cwd=ROOT, env=environment())
    assert " --> " in (tmp_path / "check.srt").read_text()


def unpacked_packages(folder):
    """The program's package, set to take the kernels' from beside it, as docs/install.md says."""
    flags = ("--workspace", "--locked", "--no-verify", "--allow-dirty", "--target-dir", folder)
    run("cargo", "package", *flags, cwd=ROOT)
    for package in (folder / "package").glob("*.crate"):
        with tarfile.open(package) as archive:
            archive.extractall(folder / "source", filter="data")
    program, kernels = sorted((folder / "source").iterdir())
    (program / ".cargo").mkdir(exist_ok=True)
    with (program / ".cargo/config.toml").open("a") as config:
        config.write(f'[patch.crates-io]\ntranscribe-kernels.path = "../{kernels.name}"\n')
    run("cargo", "update", "transcribe-kernels", cwd=program)
    return program


def hears_the_clip(command, folder, settings=None):
    """Runs an installed program in an empty folder and with empty caches, so it must fetch all it needs.

    The library and the detector must come through pip or uv.
    """
    (folder / "empty").mkdir()
    caches = {"TRANSCRIBE_CACHE": str(folder / "cache"), "XDG_CACHE_HOME": str(folder / "other-caches")}
    command = [*command, shutil.copy(CLIP, folder), "--model", WAV2VEC2]
    settings = environment(caches | {"ORT_DYLIB_PATH": ""} | (settings or {}))
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder / "empty", env=settings)
    assert done.returncode == 0 and OTHER_WAY not in done.stderr, done.stderr
    assert "fetching ONNX Runtime" in done.stderr and "fetching the speech detector" in done.stderr
    heard = done.stdout.lower().split()
    said = (ROOT / "assets/check.txt").read_text().lower().split()
    shutil.rmtree(folder / "cache")
    return len(set(heard) & set(said)) > len(set(said)) / 2


@pytest.mark.slow
@pytest.mark.parametrize("way", ["git", "package"])
def test_an_installed_binary_works_far_from_its_source_with_empty_caches(way, tmp_path):
    if way == "git":
        run("git", "clone", ROOT, tmp_path / "source")
        source = ["--git", (tmp_path / "source").as_uri(), "transcribe"]
    else:
        source = ["--path", unpacked_packages(tmp_path)]
    flags = ("--locked", "--root", tmp_path / "root", "--target-dir", TARGET, *BUILD_FLAGS)
    run("cargo", "install", *flags, *source, cwd=tmp_path)
    shutil.rmtree(tmp_path / "source")
    assert hears_the_clip([tmp_path / "root/bin/transcribe"], tmp_path)


def python_environment(folder, *packages):
    """Makes one, and gives the folder of its programs."""
    run(sys.executable, "-m", "venv", folder)
    if packages:
        run(folder / "bin/pip", "install", "--no-compile", *packages)
    return folder / "bin"


@pytest.fixture(scope="module")
def maturin(tmp_path_factory):
    return python_environment(tmp_path_factory.mktemp("maturin"), MATURIN) / "maturin"


@pytest.fixture(scope="module")
def wheel(maturin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(maturin, "build", "--out", folder, "--target-dir", TARGET, *BUILD_FLAGS, cwd=ROOT)
    (built,) = folder.iterdir()
    return built


@pytest.fixture
def bare(tmp_path):
    """Settings for a machine with nothing on its path, so no compiler, and with no Python tool installed."""
    names = [
        "PATH",
        "PIPX_HOME",
        "PIPX_BIN_DIR",
        "PIPX_MAN_DIR",
        "UV_TOOL_DIR",
        "UV_TOOL_BIN_DIR",
        "UV_CACHE_DIR",
    ]
    folders = {name: str(tmp_path / name.lower()) for name in names}
    return folders | {"UV_PYTHON": os.path.realpath(sys.executable), "UV_SYSTEM_CERTS": "1"}


@pytest.mark.slow
def test_the_wheel_works_under_pip(wheel, bare, tmp_path):
    programs = python_environment(tmp_path / "environment")
    run(programs / "pip", "install", wheel, env=environment(bare))
    assert hears_the_clip([programs / "transcribe"], tmp_path, bare)


@pytest.mark.slow
def test_the_wheel_works_under_uvx(wheel, bare, tmp_path):
    uvx = python_environment(tmp_path / "uv", UV) / "uvx"
    assert hears_the_clip([uvx, "--from", wheel, "transcribe"], tmp_path, bare)


@pytest.mark.slow
def test_the_wheel_works_as_a_tool_of_uv(wheel, bare, tmp_path):
    uv = python_environment(tmp_path / "uv", UV) / "uv"
    run(uv, "tool", "install", wheel, env=environment(bare))
    assert hears_the_clip([Path(bare["UV_TOOL_BIN_DIR"], "transcribe")], tmp_path, bare)


@pytest.mark.slow
def test_the_wheel_works_under_pipx(wheel, bare, tmp_path):
    pipx = python_environment(tmp_path / "pipx", PIPX) / "pipx"
    run(pipx, "install", wheel, env=environment(bare))
    assert hears_the_clip([Path(bare["PIPX_BIN_DIR"], "transcribe")], tmp_path, bare)


@pytest.mark.slow
def test_pip_builds_the_source_distribution(maturin, tmp_path):
    run(maturin, "sdist", "--out", tmp_path / "source", cwd=ROOT)
    (archive,) = (tmp_path / "source").iterdir()
    programs = python_environment(tmp_path / "environment")
    build = {"CARGO_TARGET_DIR": str(TARGET), "MATURIN_PEP517_ARGS": shlex.join(BUILD_FLAGS)}
    run(programs / "pip", "install", "--no-cache-dir", archive, env=environment(build))
    assert hears_the_clip([programs / "transcribe"], tmp_path)
