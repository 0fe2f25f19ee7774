"""Checks out Scriberr's pinned commit, patches it, builds it under its own tag, and tests the result.

It changes nothing outside its work folder, but for the Docker image that --docker adds. It exits with 0 if
every stage passed, 1 if one failed, and 3 if none failed but some could not run. See docs/scriberr.md.
"""

import argparse
import hashlib
import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import trials
from stage import ROOT, CannotRun, Failed, run

PATCHES = ROOT / "patches"
PATCH = PATCHES / "scriberr.patch"
PIN = json.loads((PATCHES / "pin.json").read_text(encoding="utf-8"))
NAME = "scriberr-transcribe"
TAG = f"{NAME}:{PIN['commit'][:7]}"
ADAPTERS = "internal/transcription/adapters"
# Only the patch puts this into Scriberr's program.
MARK = "TRANSCRIBE_BINARY does not run"
# In a folder that this script made, and so may empty.
OURS = ".git/made-by-transcribe"
ROLL_BACK = """
To use it, run it in Scriberr's place with TRANSCRIBE_BINARY set to the path of transcribe.
To roll back, unset TRANSCRIBE_BINARY and restart, or start your old image or program again.
Neither was touched, and the patch does not change Scriberr's data. Scriberr may itself migrate the
database of an older release, so copy its data folder first."""


class Build:
    """The stages, each of which says what it found."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.tree, self.program = args, args.work / "scriberr", args.work / NAME

    def checkout(self) -> str:
        if self.tree.exists():
            if not (self.tree / OURS).exists():
                raise Failed(f"{self.tree} was not made by this script: give another --work")
            shutil.rmtree(self.tree)
        run("git", "clone", "--quiet", "--no-checkout", "--", self.args.source, self.tree)
        (self.tree / OURS).touch()
        self.git("config", "core.autocrlf", "false")
        # Two large compiled programs are committed there.
        self.git("sparse-checkout", "set", "--no-cone", "/*", "!/main", "!/server")
        self.git("checkout", "--quiet", "--detach", self.args.commit)
        return f"{self.args.commit[:7]} is in {self.tree}"

    def hashes(self) -> str:
        """The patch has no context, so git would insert its lines into any file that is long enough."""
        for name, expected in PIN["sha256"].items():
            file = self.tree / name
            if not file.is_file() or hashlib.sha256(file.read_bytes()).hexdigest() != expected:
                raise Failed(f"{name} is not the file that the patch was made for")
        return "each file that is patched is the pinned one"

    def apply(self) -> str:
        self.git("apply", "--check", "--unidiff-zero", PATCH)
        self.git("apply", "--unidiff-zero", PATCH)
        return self.git("apply", "--stat", PATCH).splitlines()[-1].strip()

    def build(self) -> str:
        if self.args.docker:
            run("docker", "info", otherwise=CannotRun)
            run("docker", "build", "--file", self.args.docker, "--tag", TAG, ".", cwd=self.tree)
            return f"the image is {TAG}"
        self.program.unlink(missing_ok=True)
        self.need_modules()
        pages = self.args.pages
        if not pages:
            run("npm", "ci", cwd=self.tree / "web/frontend", otherwise=CannotRun)
            run("npm", "run", "build", cwd=self.tree / "web/frontend")
            pages = self.tree / "web/frontend/dist"
        shutil.copytree(pages, self.tree / "internal/web/dist", dirs_exist_ok=True)
        version = f"-X main.version={TAG}"
        run("go", "build", "-ldflags", version, "-o", self.program, "./cmd/server", cwd=self.tree)
        return f"the program is {self.program}"

    def embed(self) -> str:
        if self.args.docker:
            run("docker", "run", "--rm", "--entrypoint", "grep", TAG, "-qF", MARK, "/app/scriberr")
        elif MARK.encode() not in self.program.read_bytes() or TAG not in run(self.program, "--version"):
            raise Failed(f"{self.program} lacks the patch or the tag")
        return "what was built holds the patch"

    def unit(self) -> str:
        """These files need only Go's standard library."""
        adapters, files = self.tree / ADAPTERS, ["transcribe_engine.go", "transcribe_engine_test.go"]
        if unformatted := run(
            "gofmt", "-l", "parakeet_adapter.go", *adapters.glob("transcribe_*"), cwd=adapters
        ):
            raise Failed(f"gofmt would change {unformatted}")
        for command in "vet", "test":
            run("go", command, *files, cwd=adapters, env={"GO111MODULE": "off"})
        return "the patched files parse, and the new code passes go vet and its tests"

    def adapter(self) -> str:
        trial = self.trial()
        self.need_modules()
        env = trial.settings | {"TRANSCRIBE_TEST_WAV": str(trial.recording(20))}
        run("go", "vet", f"./{ADAPTERS}", cwd=self.tree)
        test = ["go", "test", "-count=1", "-v", "-run", "TestTranscribeAdapter", f"./{ADAPTERS}"]
        if "--- PASS: TestTranscribeAdapter" not in run(*test, cwd=self.tree, env=env):
            raise Failed("TestTranscribeAdapter did not run")
        return "Scriberr's adapter passes go vet, runs transcribe by both paths and reads its JSON"

    def seam(self) -> str:
        return self.trial().seam()

    def memory(self) -> str:
        return self.trial().memory(self.args.seconds, self.args.budget)

    def git(self, *args: str | Path) -> str:
        return run("git", *args, cwd=self.tree)

    def need_modules(self) -> None:
        try:
            run("go", "list", "-deps", f"./{ADAPTERS}", "./internal/database", cwd=self.tree)
        except Failed as failure:
            cause = str(failure).splitlines()[-1].strip()
            raise CannotRun(f"needs Go 1.24 and Scriberr's Go modules: {cause}") from None

    def trial(self) -> trials.Trial:
        return trials.Trial(self.args.work / "trials", self.args.binary, self.args.model, self.args.device)


def arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).absolute()

    def model(text: str) -> str:
        """A path, or a hub name."""
        return str(path(text)) if Path(text).exists() else text

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", type=model, help="Scriberr's parakeet-tdt-0.6b-v3.nemo, for the stages that transcribe")
    add("--binary", type=path, default=shutil.which("transcribe") or ROOT / "target/release/transcribe")
    add("--device", default="cpu", help="cpu or cuda[:N], which needs nvidia-ml-py (default: cpu)")
    add("--docker", nargs="?", const="Dockerfile", metavar="DOCKERFILE", help="build an image")
    add(
        "--pages", type=path, metavar="DIR", help="Scriberr's web interface, built already (default: run npm)"
    )
    add("--source", default=PIN["repository"], help="the address or folder to clone")
    add("--commit", default=PIN["commit"], help="another commit, if the patched files are the same in it")
    add("--work", type=path, default=ROOT / "target/scriberr", metavar="DIR")
    add("--seconds", type=int, default=35 * 60, help="of audio for the memory stage (default: 35 minutes)")
    add("--budget", type=int, default=trials.CEILING_MIB, metavar="MIB", help="(default: %(default)s)")
    return parser.parse_args()


def main() -> int:
    build = Build(arguments())
    # Each with the stage that must have passed before it.
    stages: list[tuple[Callable[[], str], str | None]] = [
        (build.checkout, None),
        (build.hashes, "checkout"),
        (build.apply, "hashes"),
        (build.build, "apply"),
        (build.embed, "build"),
        (build.unit, "apply"),
        (build.adapter, "apply"),
        (build.seam, "apply"),
        (build.memory, "apply"),
    ]
    verdicts: dict[str, str] = {}
    for stage, earlier in stages:
        print(f"{stage.__name__:9}", end="", flush=True)
        try:
            if earlier and verdicts[earlier] != "passed":
                raise CannotRun(f"{earlier} did not pass")
            verdict, words = "passed", stage()
        except CannotRun as cause:
            verdict, words = "NOT RUN", str(cause)
        except (Failed, OSError) as cause:
            verdict, words = "FAILED", str(cause)
        verdicts[stage.__name__] = verdict
        print(f"{verdict}: {words}", flush=True)
    passed, failed, left = (list(verdicts.values()).count(it) for it in ("passed", "FAILED", "NOT RUN"))
    print(f"\n{passed} passed, {failed} failed, {left} not run")
    print(
        ROLL_BACK
        if verdicts["embed"] == "passed" and not failed
        else "Keep running the Scriberr that you have."
    )
    return 1 if failed else 3 if left else 0


if __name__ == "__main__":
    sys.exit(main())
