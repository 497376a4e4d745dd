"""Download cohort files, verify them, and keep only what passes."""

import hashlib
import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import requests
from urllib3.exceptions import ReadTimeoutError

from omicsgp.datasets import cohorts
from omicsgp.errors import InputError
from omicsgp.files import atomic

ATTEMPTS = 3
PAUSE = 0.5  # seconds before the first retry; doubles each time
TIMEOUT = (3.05, 20.0)  # seconds to connect, and of silence
MAX_BYTES = 1 << 30
REMEDY = (
    "Give --mirror FOLDER_OR_URL (or set OMICSGP_MIRROR) to fetch from a copy of the "
    "collection."
)

log = logging.getLogger(__name__)


class Unreachable(InputError):
    """The source does not answer at all, so there is no point in asking it for other
    files.
    """


def mismatch(path: str, content: bytes) -> str | None:
    """How the content differs from the pinned file, if it does."""
    blob = hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False)
    actual = {"blob": blob.hexdigest(), "sha256": hashlib.sha256(content).hexdigest()}
    for kind, expected in cohorts.checksums()[path].items():
        if actual[kind] != expected:
            return f"expected {kind} checksum {expected}, got {actual[kind]}"
    return None


@dataclass(frozen=True)
class Store:
    """The folder that holds the cohorts, and the source that fills it."""

    folder: Path
    mirror: str | None = None
    progress: Callable[[str, int, int | None], None] = lambda path, done, total: None

    @classmethod
    def default(cls) -> "Store":
        return cls(
            Path(os.environ.get("OMICSGP_DATA") or "data"),
            os.environ.get("OMICSGP_MIRROR"),
        )

    def has(self, path: str) -> bool:
        local = self.folder / path
        return local.is_file() and mismatch(path, local.read_bytes()) is None

    def get(self, path: str) -> Path:
        """The verified local file, fetched if need be."""
        local = self.folder / path
        if not self.has(path):
            if local.exists():
                log.warning("%s does not match its checksum; fetching it again.", local)
            content = self._fetch(path)
            with atomic(local) as handle:
                handle.write(content)
        return local

    def _fetch(self, path: str) -> bytes:
        source = (self.mirror or cohorts.SOURCE).rstrip("/")
        places = [path, f"{cohorts.SUBFOLDER}/{path}"] if self.mirror else [path]
        url = urlparse(source)
        for place in places:
            if url.scheme in ("http", "https"):
                content = self._download(f"{source}/{place}", path)
            else:
                content = self._copy(
                    Path(url2pathname(url.path) if url.scheme == "file" else source),
                    place,
                )
            if content is None:
                continue
            if problem := mismatch(path, content):
                raise InputError(
                    f"Refused {source}/{place}: it is cut short or altered "
                    f"({problem}). {REMEDY}"
                )
            self.progress(path, len(content), len(content))
            return content
        raise InputError(f"{source} does not have {path}. {REMEDY}")

    def _copy(self, root: Path, place: str) -> bytes | None:
        root = root.expanduser()
        if not root.is_dir():
            raise Unreachable(
                f"The mirror {root} is not a folder or an http(s) URL. {REMEDY}"
            )
        return (root / place).read_bytes() if (root / place).is_file() else None

    def _download(self, url: str, path: str) -> bytes | None:
        """The body, or None for a 404. Faults that may pass are retried."""
        started = time.monotonic()
        for attempt in range(ATTEMPTS):
            time.sleep(attempt and PAUSE * 2 ** (attempt - 1))
            answered = False
            try:
                with requests.get(url, stream=True, timeout=TIMEOUT) as response:
                    answered = True
                    if response.status_code == 404:
                        return None
                    response.raise_for_status()
                    return self._body(response, path)
            except requests.HTTPError:
                cause = f"HTTP status {response.status_code}"
                if response.status_code < 500 and response.status_code not in (
                    408,
                    429,
                ):
                    break
            except requests.RequestException as error:
                stalled = isinstance(error, requests.Timeout) or isinstance(
                    error.args[0], ReadTimeoutError
                )
                cause = (
                    "timed out"
                    if stalled
                    else "transfer cut short"
                    if answered
                    else "no connection"
                )
                if not answered and time.monotonic() - started > TIMEOUT[0]:
                    break
        raise (InputError if answered else Unreachable)(
            f"Could not download {url}: {cause}. {REMEDY}"
        )

    def _body(self, response: requests.Response, path: str) -> bytes:
        length = (
            ""
            if "Content-Encoding" in response.headers
            else response.headers.get("Content-Length", "")
        )
        body = bytearray()
        for chunk in response.iter_content(1 << 16):
            body += chunk
            if len(body) > MAX_BYTES:
                raise InputError(
                    f"Refused {response.url}: it is larger than any cohort file. "
                    f"{REMEDY}"
                )
            self.progress(path, len(body), int(length) if length.isdigit() else None)
        return bytes(body)
