"""Write the table of the CUDA kernels that the pinned ONNX Runtime releases register.

    pip install --target gpu-1.32.0 onnxruntime-gpu==1.32.0
    pip install --target gpu-1.25.1 onnxruntime-gpu==1.25.1
    python bench/cuda_kernels.py gpu-1.32.0 gpu-1.25.1 > src/ort/cuda_kernels/table.tsv

Each release is asked for its own registry, through the call that Microsoft generates
docs/OperatorKernels.md from. That call constructs the CUDA provider, which wants a GPU, so NVIDIA's libraries
are replaced by stand-ins whose every function reports success. No kernel runs.

Needs Linux, a C compiler and binutils.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

OPEN_ENDED = 2**31 - 1
# The element types that a graph of ours can hold.
TYPES = ["bfloat16", "bool", "double", "float", "float16", "int8", "int32", "int64", "uint8"]

DUMP = """
import json, onnxruntime
from onnxruntime.capi import _pybind_state as state
kernels = [
    [k.domain, k.op_name, k.version_range, k.type_constraints]
    for k in state.get_all_opkernel_def()
    if k.provider == "CUDAExecutionProvider"
]
revisions = [[s.domain, s.name, s.since_version] for s in state.get_all_operator_schema()]
print(json.dumps([onnxruntime.__version__, onnxruntime.get_build_info(), kernels, revisions]))
"""

# The call constructs the TensorRT provider too, which needs C++ objects. This one's every method returns 0.
ANY_OBJECT = """
static long method(void) { return 0; }
static void *methods[256] = {[0 ... 255] = method};
static void *object[8] = {methods, [1 ... 7] = object};
"""

# Each type constraint's name, with the types it allows.
Constraints = dict[str, frozenset[str]]


def output_of(*command: str | Path, env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_stand_ins(providers: list[Path], folder: Path) -> None:
    """Compile into `folder` a stand-in for each NVIDIA library that `providers` link to."""
    libraries = re.findall(r"NEEDED.*\[(lib(?:cu|nv).*)\]", output_of("readelf", "-d", *providers))
    symbols = re.findall(r" U (\w+)(?:@(\S+))?", output_of("nm", "-D", "-u", *providers))
    for library in set(libraries):
        # A symbol's version is its library's name. Those with none go into every library.
        names = {name for name, version in symbols if version in (library, "")} - {"Provider_GetHost"}
        source, script = folder / "stand_in.c", folder / "stand_in.map"
        results = {name: "object" if name.startswith(("create", "getPlugin")) else "0" for name in names}
        functions = (f"void *{name}(void) {{ return {result}; }}\n" for name, result in results.items())
        source.write_text(ANY_OBJECT + "".join(functions))
        script.write_text(f"{library} {{ global: *; }};")
        flags = f"-Wl,-soname,{library},--version-script,{script}"
        output_of("cc", "-shared", "-fPIC", flags, "-o", folder / library, source)


def merge(kernels: list[Constraints]) -> list[Constraints]:
    """Join kernels that differ in one constraint only, which allows no combination that was not allowed."""
    for name in sorted({name for kernel in kernels for name in kernel}):
        groups: dict[object, Constraints] = {}
        for kernel in kernels:
            others = frozenset(item for item in kernel.items() if item[0] != name)
            joined = groups.setdefault((name in kernel, others), dict(kernel))
            if name in kernel:
                joined[name] |= kernel[name]
        kernels = list(groups.values())
    return kernels


def read_release(folder: Path) -> tuple[str, str, set[str]]:
    """The version, the commit and the table rows of the release that is installed in `folder`."""
    with tempfile.TemporaryDirectory() as stand_ins:
        build_stand_ins(list(folder.glob("onnxruntime/capi/libonnxruntime_providers_*.so")), Path(stand_ins))
        env = {"PYTHONPATH": str(folder), "LD_LIBRARY_PATH": stand_ins, "ORT_DISABLE_TELEMETRY": "1"}
        dump = output_of(sys.executable, "-c", DUMP, env=os.environ | env)
    version, build, kernels, revisions = json.loads(dump)
    if not kernels:
        sys.exit(f"{folder} registered no CUDA kernel")
    grouped: dict[str, list[Constraints]] = defaultdict(list)
    for domain, op, (first, last), allowed in kernels:
        # An open-ended kernel serves an operator only until the standard next revises it.
        if last == OPEN_ENDED:
            last = min((v - 1 for d, o, v in revisions if (d, o) == (domain, op) and v > first), default="")
        kernel = {name: frozenset(t for t in TYPES if f"tensor({t})" in ts) for name, ts in allowed.items()}
        if domain in ("", "com.microsoft") and all(kernel.values()):
            grouped[f"{domain or 'ai.onnx'}\t{op}\t{first}-{last}"].append(kernel)
    rows = {f"{key}\t{spell(kernel)}" for key, group in grouped.items() for kernel in merge(group)}
    return version, re.findall(r"git-commit-id=(\w+)", build)[0], rows


def spell(kernel: Constraints) -> str:
    def types(allowed: frozenset[str]) -> str:
        return "*" if len(allowed) == len(TYPES) else ",".join(t for t in TYPES if t in allowed)

    return " ".join(f"{name}={types(kernel[name])}" for name in sorted(kernel)) or "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="each holds one installed onnxruntime-gpu")
    releases = [read_release(folder.resolve()) for folder in parser.parse_args().folders]
    print("# Written by bench/cuda_kernels.py from the kernel registries of Microsoft's Linux wheels (MIT):")
    for version, commit, _ in releases:
        print(f"# onnxruntime-gpu {version}, built from commit {commit}")
    print(f"# Types listed, all of which * stands for: {','.join(TYPES)}")
    print("# domain\toperator\topsets\tconstraints\treleases")
    for row in sorted(set().union(*(rows for _, _, rows in releases))):
        print(row, ",".join(version for version, _, rows in releases if row in rows), sep="\t")


if __name__ == "__main__":
    main()
