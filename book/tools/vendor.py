"""Fetch the scripts that the site would otherwise load from other hosts."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from filelock import FileLock

from book.tools import BUILD

VENDOR = BUILD / "vendor"

# npm package: our folder for it, the folder inside it, and the files to take from there
PACKAGES = {
    "mathjax@3.2.2": ("mathjax", "es5", ["tex-chtml-full.js", "output/chtml/fonts/woff-v2/*"]),
    "requirejs@2.3.8": ("requirejs", "", ["require.js"]),
    "@jupyter-widgets/html-manager@1.0.15": (
        "html-manager",
        "dist",
        ["embed-amd.js", "*.LICENSE.txt", "*.woff2", "*.woff", "*.ttf"],
    ),
}


def fetch() -> bool:
    """Fill `VENDOR` unless it is up to date, and return whether it can be used."""
    BUILD.mkdir(exist_ok=True)
    stamp = VENDOR / "packages.txt"
    wanted = "\n".join(PACKAGES)
    with FileLock(BUILD / "vendor.lock"):
        if not (stamp.exists() and stamp.read_text(encoding="utf-8") == wanted):
            shutil.rmtree(VENDOR, ignore_errors=True)
            if problem := _download():
                shutil.rmtree(VENDOR, ignore_errors=True)
                print(f"{problem}: the site will load MathJax and the widgets' scripts from CDNs.")
                return False
            stamp.write_text(wanted, encoding="utf-8")
        shutil.copy(
            Path(sys.prefix, "share/jupyter/nbextensions/anywidget/index.js"), VENDOR / "anywidget.js"
        )
    return True


def _download() -> str | None:
    """Fill `VENDOR`, or say why that cannot be done."""
    if not (npm := shutil.which("npm")):
        return "npm is missing"
    for package, (folder, inside, patterns) in PACKAGES.items():
        try:
            _unpack(npm, package, Path("package", inside), patterns, VENDOR / folder)
        except (subprocess.CalledProcessError, OSError, StopIteration, tarfile.TarError):
            return f"npm failed to fetch {package}"
    return None


def _unpack(npm: str, package: str, inside: Path, patterns: list[str], target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [npm, "pack", "--loglevel=error", package], cwd=folder, check=True, stdout=subprocess.DEVNULL
        )
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            for member in archive:
                path = Path(member.name)
                if path == Path("package/LICENSE"):
                    destination = target / path.name
                elif any(fnmatch(member.name, (inside / pattern).as_posix()) for pattern in patterns):
                    destination = target / path.relative_to(inside)
                else:
                    continue
                if content := archive.extractfile(member):
                    destination.parent.mkdir(parents=True, exist_ok=True)
                    destination.write_bytes(content.read())
