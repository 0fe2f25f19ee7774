"""What is installed, and the ways of installing it."""

import os
import shutil
import subprocess
import tarfile

import pytest
from harness import CLIP, ROOT, TINY, WAV2VEC2, environment, transcribe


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


@pytest.mark.slow
@pytest.mark.parametrize("way", ["git", "package"])
def test_an_installed_binary_works_far_from_its_source_with_empty_caches(way, tmp_path):
    """The builds share the checkout's compiled dependencies."""
    target = ("--target-dir", os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
    if way == "git":
        run("git", "clone", ROOT, tmp_path / "source")
        source = ["--git", (tmp_path / "source").as_uri(), "transcribe"]
    else:
        source = ["--path", unpacked_packages(tmp_path)]
    run("cargo", "install", "--locked", "--root", tmp_path / "root", *target, *source, cwd=tmp_path)
    shutil.rmtree(tmp_path / "source")

    (tmp_path / "empty").mkdir()
    caches = {"TRANSCRIBE_CACHE": str(tmp_path / "cache"), "XDG_CACHE_HOME": str(tmp_path / "other-caches")}
    command = [tmp_path / "root/bin/transcribe", shutil.copy(CLIP, tmp_path), "--model", WAV2VEC2]
    heard = run(*command, cwd=tmp_path / "empty", env=environment(caches)).lower().split()
    said = (ROOT / "assets/check.txt").read_text().lower().split()
    assert len(set(heard) & set(said)) > len(set(said)) / 2
