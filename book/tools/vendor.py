"""Fetch the scripts that the site would otherwise load from other hosts."""

import re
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
MATHJAX = "mathjax@4.1.3"
CDN = "https://cdn.jsdelivr.net/npm"

# npm package: our folder for it, the folder inside it, and the files to take from there
PACKAGES = {
    MATHJAX: (
        "mathjax",
        "",
        ["tex-chtml.js", "ui/*", "a11y/*", "input/tex/*", "sre/speech-worker.js", "sre/mathmaps/[ben]*"],
    ),
    "@mathjax/mathjax-newcm-font@4.1.3": ("mathjax/fonts/mathjax-newcm-font", "", ["chtml/*"]),
    "requirejs@2.3.8": ("requirejs", "", ["require.js"]),
    "@jupyter-widgets/html-manager@1.0.15": (
        "html-manager",
        "dist",
        ["embed-amd.js", "*.LICENSE.txt", "*.woff2", "*.woff", "*.ttf"],
    ),
    "prism-code-editor@5.4.0": (
        "editor",
        "dist",
        [
            *("index.js", "layout.css", "languages/python.js", "prism/languages/python.js"),
            "extensions/commands/index.js",
            *(
                f"{part}-*.js"
                for part in ("commands", "core", "jsx-shared", "language", "patterns", "shared", "utils")
            ),
        ],
    ),
    "dompurify@3.5.2": ("purify", "dist", ["purify.es.mjs"]),
}


def addresses(vendored: bool) -> dict[str, str]:
    """The folder of each package, as a script in _static/live finds it."""
    return {
        folder: f"../vendor/{folder}/" if vendored else f"{CDN}/{Path(package, inside).as_posix()}/"
        for package, (folder, inside, _) in PACKAGES.items()
    }


def fetch() -> bool:
    """Fill `VENDOR` unless it is up to date, and return whether it can be used."""
    BUILD.mkdir(exist_ok=True)
    stamp = VENDOR / "packages.txt"
    wanted = repr(PACKAGES)
    with FileLock(BUILD / "vendor.lock"):
        if not (stamp.exists() and stamp.read_text(encoding="utf-8") == wanted):
            shutil.rmtree(VENDOR, ignore_errors=True)
            if problem := _download():
                shutil.rmtree(VENDOR, ignore_errors=True)
                print(
                    f"{problem}: the site will load MathJax, the editor and the widgets' scripts from CDNs."
                )
                return False
            _name_licences(VENDOR / "html-manager")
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
            unpack(npm, package, Path("package", inside), patterns, VENDOR / folder)
        except (subprocess.CalledProcessError, OSError, StopIteration, tarfile.TarError):
            return f"npm failed to fetch {package}"
    return None


def _name_licences(folder: Path) -> None:
    """embed-amd.js cites a licence file for each of its parts. The package has them only as one file."""
    script = folder / "embed-amd.js"
    text = re.sub(r"\w+\.js\.LICENSE\.txt", "embed.js.LICENSE.txt", script.read_text(encoding="utf-8"))
    script.write_text(text, encoding="utf-8")


def unpack(npm: str, package: str, inside: Path, patterns: list[str], target: Path) -> None:
    """Put an npm package's licence into `target`, with those of its files `inside` that match."""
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
