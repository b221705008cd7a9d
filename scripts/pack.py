"""Packs one system's executables into an archive and a wheel, and renews the folder's SHA256SUMS. `package.sh` starts this."""

from __future__ import annotations

import argparse
import base64
import hashlib
import io
import platform
import re
import subprocess
import tarfile
import time
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = [
    "adam",
    "babelstream",
    "blocked-transform",
    "clkernel",
    "clmark",
    "compare",
    "matrix-mul",
    "transformer",
]
FOLDERS = {"docs": "docs", "examples": "clkernel/examples", "profiles": "clmark/profiles"}
COMPLETIONS = {"bash": "{}.bash", "zsh": "_{}", "fish": "{}.fish"}

# Each file's contents by its name, and whether it can be run.
Files = dict[str, tuple[bytes, bool]]


def native_system() -> str:
    machine = {"arm64": "aarch64", "amd64": "x86_64"}.get(platform.machine().lower(), platform.machine())
    return f"{machine}-{platform.system().lower().replace('darwin', 'macos')}"


def wheel_platform(system: str, glibc: str) -> str:
    machine, _, kernel = system.partition("-")
    return {
        "linux": f"manylinux_{glibc.replace('.', '_')}_{machine}",
        "macos": f"macosx_11_0_{machine.replace('aarch64', 'arm64')}",
        "windows": f"win_{machine.replace('x86_64', 'amd64').replace('aarch64', 'arm64')}",
    }[kernel]


def executables(built: Path, system: str) -> Files:
    names = [name + (".exe" if "windows" in system else "") for name in [*PROGRAMS, "blocked_transform"]]
    return {name: ((built / name).read_bytes(), True) for name in names}


def licences() -> Files:
    return {path.name: (path.read_bytes(), False) for path in ROOT.glob("LICENSE*")}


def archived_files(built: Path, system: str) -> Files:
    sources = {"README.md": ROOT / "scripts/package-readme.md", "CHANGELOG.md": ROOT / "CHANGELOG.md"}
    for name, folder in FOLDERS.items():
        found = (path for path in (ROOT / folder).rglob("*") if path.is_file())
        sources |= {f"{name}/{path.relative_to(ROOT / folder).as_posix()}": path for path in found}
    if "linux" in system:
        sources |= {name: ROOT / "scripts" / name for name in ("run_all.sh", "install.sh", "name_cpu.sh")}
    files = {name: (path.read_bytes(), name.endswith(".sh")) for name, path in sources.items()}
    # Only the programs themselves can write these.
    for program in PROGRAMS if system == native_system() else []:
        for shell, name in COMPLETIONS.items():
            script = subprocess.check_output([built / program, "--completions", shell])
            files[f"completions/{name.format(program)}"] = (script, False)
    return files | licences() | executables(built, system)


def wheel_files(built: Path, system: str, version: str, tag: str) -> Files:
    """The executables are the wheel's scripts, so no Python stands before them. ImageMagick has a `compare` of its own."""
    own, facts = executables(built, system).items(), f"clmark-{version}.dist-info"
    files = {
        f"clmark-{version}.data/scripts/{name}": file for name, file in own if Path(name).stem != "compare"
    }
    files |= {f"{facts}/licenses/{name}": file for name, file in licences().items()}
    texts = {
        "METADATA": f"Metadata-Version: 2.4\nName: clmark\nVersion: {version}\nLicense-Expression: MIT OR Apache-2.0\n"
        "Summary: A portable compute benchmark suite, whose every rate is checked\n",
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: clmark\nRoot-Is-Purelib: false\nTag: {tag}\n",
    }
    files |= {f"{facts}/{name}": (text.encode(), False) for name, text in texts.items()}
    record = ""
    for name, (contents, _) in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(contents)}\n"
    return files | {f"{facts}/RECORD": (f"{record}{facts}/RECORD,,\n".encode(), False)}


def write_zip(path: Path, files: Files) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, (contents, can_run) in files.items():
            entry = zipfile.ZipInfo(name, time.gmtime()[:6])
            entry.external_attr = (0o100755 if can_run else 0o100644) << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)


def write_tar(path: Path, files: Files) -> None:
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        for name, (contents, can_run) in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.mtime = len(contents), 0o755 if can_run else 0o644, int(time.time())
            archive.addfile(entry, io.BytesIO(contents))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("built", type=Path, help="the executables' folder")
    parser.add_argument("destination", type=Path)
    parser.add_argument("--system", default=native_system())
    parser.add_argument("--glibc", default=platform.libc_ver()[1], help="the oldest that they run on")
    arguments = parser.parse_args()
    built, system, destination = arguments.built, arguments.system, arguments.destination
    version = re.findall(r'^version = "(.*)"', (ROOT / "Cargo.toml").read_text(), re.MULTILINE)[0]
    name, tag = f"clmark-{version}-{system}", f"py3-none-{wheel_platform(system, arguments.glibc)}"
    ending, write = ("zip", write_zip) if "windows" in system else ("tar.gz", write_tar)
    archive, wheel = destination / f"{name}.{ending}", destination / f"clmark-{version}-{tag}.whl"
    destination.mkdir(parents=True, exist_ok=True)
    write(archive, {f"{name}/{own}": file for own, file in sorted(archived_files(built, system).items())})
    write_zip(wheel, wheel_files(built, system, version, tag))
    packages = [path for path in sorted(destination.glob("clmark-*")) if path.is_file()]
    sums = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in packages]
    (destination / "SHA256SUMS").write_text("".join(sums))
    print(archive, wheel, sep="\n")


if __name__ == "__main__":
    main()
