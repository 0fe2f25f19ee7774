"""Run the tests of transcribe-kernels on emulated CPUs, one for each form of the kernels.

Each form gets an early CPU that has it, so an instruction from a later set faults. Fails if a test fails, if
no test ran, or if a form cannot be emulated.

Needs Debian on x86-64, and `rustup target add aarch64-unknown-linux-musl x86_64-unknown-linux-musl`.
The AVX-512, VNNI and AMX forms boot Linux in Bochs, and need genisoimage and a Bochs made by --build-bochs
(with g++ and make). The guest's packages are downloaded and unpacked, not installed. The guest has one core,
and none of the repository's files. The other forms need the package qemu-user.

--build-bochs takes the folder bochs/ of github.com/bochs-emu/Bochs at 783b58fd6d9b. It patches it in place,
as AMX cannot run under Linux otherwise (see PATCHES), and makes the program there after

    ./configure --enable-x86-64 --enable-avx --enable-evex --enable-amx --enable-pci \\
        --enable-all-optimizations --disable-docbook --disable-readline --with-nogui
"""

import argparse
import json
import os
import re
import shutil
import stat
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target/bench/emulate"

# Each form's architecture, emulator and CPU model.
FORMS = {
    "plain": ("x86_64", "qemu", "qemu64"),
    "ssse3": ("x86_64", "qemu", "Nehalem"),
    "avx2": ("x86_64", "qemu", "Haswell,check=off"),
    "avx512": ("x86_64", "bochs", "corei7_skylake_x"),
    "avx-vnni": ("x86_64", "bochs", "arrow_lake"),
    "avx512-vnni": ("x86_64", "bochs", "corei7_icelake_u"),
    "amx": ("x86_64", "bochs", "sapphire_rapids"),
    "neon": ("aarch64", "qemu", "cortex-a72"),
    "neon-dot": ("aarch64", "qemu", "neoverse-n1"),
}

CONFIGURE = (
    "--enable-x86-64 --enable-avx --enable-evex --enable-amx --enable-pci "
    "--enable-all-optimizations --disable-docbook --disable-readline --with-nogui"
)
XFD_FAULT = (
    "\n  extern Bit64u xfd[2];"
    "\n  if (xfd[0] & BX_XCR0_XTILEDATA_MASK) {"
    " xfd[1] = BX_XCR0_XTILEDATA_MASK; exception(BX_NM_EXCEPTION, 0); }"
)
IS_XFD = "\n  if (index == BX_MSR_IA32_XFD || index == BX_MSR_IA32_XFD_ERROR)"
# The file under cpu/, a text in it, and its replacement, where {} stands for the text.
PATCHES = [
    # Linux grants the tiles only on a CPU with XFD, which Bochs lacks: two registers, and a fault at a
    # thread's first use of a tile. With it, a program that has not asked for the tiles gets SIGILL.
    ("cpuid.cc", "leaf->eax |= (1<<3);\n\n    // EBX[31:00] - The size", "leaf->eax |= 8;"
     "\n    if (is_cpu_extension_supported(BX_ISA_AMX)) leaf->eax |= 16;\n\n    // EBX[31:00] - The size"),
    ("crregs.cc", "XTILEDATA_BIT].attr   = BX_XSAVE_ALIGN64", "{} | BX_XSAVE_XFD_SUPPORT"),
    ("msr.cc", "#define LOG_THIS BX_CPU_THIS_PTR", "{}\nBit64u xfd[2];"),
    ("msr.cc", "::rdmsr(Bit32u index, Bit64u *msr)\n{",
     "{}" + IS_XFD + " { *msr = xfd[index & 1]; return true; }"),
    ("msr.cc", "::wrmsr(Bit32u index, Bit64u val_64)\n{",
     "{}" + IS_XFD + " { xfd[index & 1] = val_64; return true; }"),
    ("avx/amx.cc", "::check_tile(bxInstruction_c *i, unsigned tile_num)\n{", "{}" + XFD_FAULT),
    ("avx/amx.cc", "::TILEZERO_Tnnn(bxInstruction_c *i)\n{", "{}" + XFD_FAULT),
    # With AMX on, a decoded instruction may lie one line further in the cache than a write to code looks,
    # and Linux crashes after it has patched itself.
    ("icache.h", "if (line_mask > mask) break;", "if ((line_mask >> 1) > mask) break;"),
    # The tiles' products take signed bytes as unsigned.
    ("avx/amx.cc", "Bit32s(xbyte[", "Bit8s(xbyte["),
    ("avx/amx.cc", "Bit32s(ybyte[", "Bit8s(ybyte["),
    # A context switch swaps the tiles' height and width, keeps half their rows, and skips those in use.
    ("xsave.cc", "vmm16u(8+n)    = BX_CPU_THIS_PTR amx->tilecfg[n].rows",
     "vmmubyte(48+n) = BX_CPU_THIS_PTR amx->tilecfg[n].rows"),
    ("xsave.cc", "vmmubyte(48+n) = BX_CPU_THIS_PTR amx->tilecfg[n].bytes_per_row",
     "vmm16u(8+n) = BX_CPU_THIS_PTR amx->tilecfg[n].bytes_per_row"),
    ("xsave.cc", "row < BX_TILE_REGISTERS", "row < BX_TILE_MAX_ROWS"),
    ("xsave.cc", "tile_use_tracker == 0);  // all tiles are zero", "tile_use_tracker != 0);"),
]  # fmt: skip

# Bochs reports fast string moves as off, and the kernel's memmove cannot have FSRM without them.
KERNEL_OPTIONS = "console=ttyS0,115200 loglevel=3 mitigations=off cryptomgr.notests clearcpuid=fsrm"
# stty waits until the serial port has sent everything.
INIT = """#!/busybox sh
/busybox mount -t proc proc /proc
TRANSCRIBE_KERNELS={form} /tests --color never
echo "exit status $?"
/busybox stty -echo
/busybox poweroff -f
"""
BOCHSRC = """display_library: nogui
megs: 512
cpu: model={cpu}, ips=100000000
romimage: file="{bios}/BIOS-bochs-latest", options=fastboot
vgaromimage: file="{bios}/VGABIOS-lgpl/VGABIOS-lgpl-latest.bin"
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial.txt
speaker: enabled=0
panic: action=fatal
info: action=ignore
"""


class Failure(Exception):
    """Why a form did not pass."""


def call(*command: str | Path, cwd: Path = ROOT, env: dict[str, str] | None = None) -> str:
    """The standard output of a command that must succeed."""
    done = subprocess.run(command, cwd=cwd, env=os.environ | (env or {}), stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise Failure(f"{command[0]} exited with {done.returncode}")
    return done.stdout


def build_bochs(source: Path) -> None:
    """Patches a Bochs source folder, unless that is done, and builds it."""
    for name, old, template in PATCHES:
        path, new = source / "cpu" / name, template.replace("{}", old)
        text = path.read_text(encoding="latin-1")
        if new not in text:
            if old not in text:
                raise Failure(f"{path} lacks {old!r}: --help names the commit to build")
            path.write_text(text.replace(old, new), encoding="latin-1")
    if not (source / "Makefile").exists():
        call("./configure", *CONFIGURE.split(), cwd=source, env={"CFLAGS": "-O1", "CXXFLAGS": "-O1"})
    call("make", "bochs", cwd=source)


@cache
def build_tests(architecture: str, profile: str) -> Path:
    """The crate's tests, linked statically."""
    target = f"{architecture}-unknown-linux-musl"
    linker = {f"CARGO_TARGET_{target.upper().replace('-', '_')}_LINKER": "rust-lld"}
    what = ["--locked", "--package", "transcribe-kernels", "--lib", "--no-run", "--profile", profile]
    how = ["--target", target, "--message-format", "json-render-diagnostics"]
    messages = map(json.loads, call("cargo", "test", *what, *how, env=linker).splitlines())
    return next(Path(m["executable"]) for m in messages if m.get("executable") and m["profile"]["test"])


def guest_files() -> Path:
    """A folder with Debian's kernel, BusyBox and boot loader unpacked in it."""
    folder, partial = WORK / "debian", WORK / "debian.partial"
    if not folder.exists():
        kernel = re.search(r"Depends: (\S+)", call("apt-cache", "depends", "linux-image-cloud-amd64"))
        if not kernel:
            raise Failure("apt knows no kernel: run apt-get update")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        packages = [kernel[1], "busybox-static", "isolinux", "syslinux-common"]
        call("apt-get", "download", *packages, cwd=partial)
        for package in list(partial.glob("*.deb")):
            call("dpkg-deb", "--extract", package, partial)
            package.unlink()
        partial.rename(folder)
    return folder


def initramfs(programs: dict[str, bytes]) -> bytes:
    """A cpio archive of these programs, with /proc and /tmp. The kernel's own supplies /dev/console."""
    entries = [(name, stat.S_IFREG, data) for name, data in programs.items()]
    entries += [("proc", stat.S_IFDIR, b""), ("tmp", stat.S_IFDIR, b""), ("TRAILER!!!", 0, b"")]
    archive = bytearray()
    for inode, (name, kind, data) in enumerate(entries, 1):
        fields = [inode, kind | 0o755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0]
        header = "070701" + "".join(f"{field:08x}" for field in fields) + name + "\0"
        for part in (header.encode(), data):
            archive += part + bytes(-len(part) % 4)
    return bytes(archive)


def boot_disc(form: str, tests: Path) -> Path:
    """A new folder with boot.iso, which runs the tests."""
    debian, folder = guest_files(), WORK / form
    shutil.rmtree(folder, ignore_errors=True)
    disc = folder / "disc"
    disc.mkdir(parents=True)
    shutil.copy(next(debian.glob("boot/vmlinuz-*")), disc / "linux")
    shutil.copy(debian / "usr/lib/ISOLINUX/isolinux.bin", disc)
    shutil.copy(debian / "usr/lib/syslinux/modules/bios/ldlinux.c32", disc)
    programs = {
        "init": INIT.format(form=form).encode(),
        "busybox": next(debian.glob("**/bin/busybox")).read_bytes(),
        "tests": tests.read_bytes(),
    }
    (disc / "initrd").write_bytes(initramfs(programs))
    (disc / "isolinux.cfg").write_text(f"default linux initrd=initrd {KERNEL_OPTIONS}\n")
    boot = ["-b", "isolinux.bin", "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table"]
    call("genisoimage", "-quiet", "-o", folder / "boot.iso", *boot, disc)
    shutil.rmtree(disc)
    return folder


def emulate(
    command: list[str], log: Path, timeout: float, env: dict[str, str], crashed: Callable[[], bool]
) -> int | None:
    """Runs an emulator in its log's folder. Returns its exit status, or None if it ran out of time."""
    with log.open("wb") as file:
        process = subprocess.Popen(
            command, cwd=log.parent, env=os.environ | env, stdin=subprocess.DEVNULL, stdout=file, stderr=file
        )
    deadline = time.monotonic() + timeout
    try:
        while process.poll() is None and not crashed():
            if time.monotonic() > deadline:
                return None
            time.sleep(0.1)
    finally:
        process.kill()
        process.wait()
    return process.returncode


def in_qemu(qemu: Path, form: str, cpu: str, tests: Path, timeout: float) -> tuple[str, int | None]:
    """The tests' output, and their exit status if they ended."""
    log = WORK / form / "qemu.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    command = [str(qemu), "-cpu", cpu, str(tests)]
    status = emulate(command, log, timeout, {"TRANSCRIBE_KERNELS": form}, lambda: False)
    return log.read_text(errors="replace"), status


def in_bochs(bochs: Path, form: str, cpu: str, tests: Path, timeout: float) -> tuple[str, int | None]:
    """The guest's console, and the tests' exit status if they ended."""
    bios = bochs.parent / "bios"
    if not bios.is_dir():
        raise Failure(f"no {bios}: Bochs must lie where --build-bochs made it")
    folder = boot_disc(form, tests)
    (folder / "bochsrc").write_text(BOCHSRC.format(cpu=cpu, bios=bios))
    serial, log = folder / "serial.txt", folder / "bochs.log"
    serial.touch()
    command = [str(bochs), "-q", "-f", "bochsrc"]
    timed_out = emulate(command, log, timeout, {}, lambda: b"Kernel panic" in serial.read_bytes()) is None
    console = serial.read_text(errors="replace")
    if ended := re.search(r"exit status (\d+)\n", console):
        return console[: ended.start()], int(ended[1])
    if timed_out:
        return console, None
    print(console, end="")
    raise Failure(f"the guest stopped before the tests ended: see {log}")


def check(form: str, args: argparse.Namespace) -> None:
    """Runs one form's tests and prints their output."""
    architecture, emulator, cpu = FORMS[form]
    name, run = (args.bochs, in_bochs) if emulator == "bochs" else (f"qemu-{architecture}", in_qemu)
    if not (program := shutil.which(name)):
        raise Failure(f"{name} not found: see --help")
    tests = args.binary or build_tests(architecture, args.profile)
    output, status = run(Path(program).resolve(), form, cpu, tests.resolve(), args.timeout)
    print(output, end="")
    if status is None:
        raise Failure(f"not done after {args.timeout:g} s")
    if status:
        raise Failure(f"exit status {status}")
    if not re.search(r"test result: ok\. [1-9]", output):
        raise Failure("no test ran")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("forms", nargs="*", metavar="FORM", help=f"{', '.join(FORMS)} (default: all)")
    parser.add_argument("--bochs", default="bochs", metavar="PATH", help="default: bochs on the PATH")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="static tests to run, not the crate's")
    parser.add_argument("--profile", default="test", help="Cargo's profile (default: test)")
    parser.add_argument("--timeout", type=float, default=900, help="seconds for each form (default: 900)")
    parser.add_argument("--build-bochs", type=Path, metavar="SOURCE", help="make SOURCE/bochs, and stop")
    args = parser.parse_args()
    if unknown := [form for form in args.forms if form not in FORMS]:
        parser.error(f"no such form: {', '.join(unknown)}")
    if args.build_bochs:
        try:
            build_bochs(args.build_bochs)
        except (Failure, OSError) as failure:
            sys.exit(str(failure))
        return
    failed = []
    for form in args.forms or FORMS:
        print(f"== {form}", flush=True)
        start, verdict = time.monotonic(), "passed"
        try:
            check(form, args)
        except (Failure, OSError) as failure:
            verdict = f"FAILED: {failure}"
            failed.append(form)
        print(f"== {form} {verdict} ({time.monotonic() - start:.1f} s)", flush=True)
    sys.exit(f"failed: {', '.join(failed)}" if failed else None)


if __name__ == "__main__":
    main()
