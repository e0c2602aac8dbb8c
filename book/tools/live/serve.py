"""Serve a built site together with the copy of Pyodide, so that its cells run with no network."""

from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from book.tools.stage import config


def server(folder: Path, pyodide: Path, port: int = 0) -> ThreadingHTTPServer:
    """A server of `folder`, for this machine alone. The site's files stay as they are published."""
    published, prefix = config()["pyodide"]["address"], f"/{pyodide.name}/"

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments, directory=folder)

        def translate_path(self, path: str) -> str:
            return str(pyodide / Path(path).name) if path.startswith(prefix) else super().translate_path(path)

        def do_GET(self) -> None:
            if not self.path.endswith("/_static/live/settings.js"):
                return super().do_GET()
            settings = Path(self.translate_path(self.path)).read_text(encoding="utf-8")
            self.send_response(200)
            self.send_header("Content-Type", "text/javascript")
            self.end_headers()
            self.wfile.write(settings.replace(published, prefix).encode())

        def end_headers(self) -> None:
            # Pyodide's folder names its version, and never changes. The site does, with each build.
            self.send_header(
                "Cache-Control", "immutable, max-age=31536000" if self.path.startswith(prefix) else "no-cache"
            )
            super().end_headers()

        def log_message(self, *_: Any) -> None:
            """A page makes dozens of requests."""

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)
