import hashlib
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from omicsgp import InputError
from omicsgp.datasets import cohorts, fetch
from omicsgp.datasets.fetch import Store

PATH, CONTENT = "COHORT/metadata.tsv", b"hello world\n"
BLOB = "3b18e512dba79e4c8300dd08aeb37f8e728b8dad"  # from `git hash-object`


@pytest.fixture
def pinned(monkeypatch):
    known = {PATH: {"blob": BLOB, "sha256": hashlib.sha256(CONTENT).hexdigest()}}
    monkeypatch.setattr(cohorts, "checksums", lambda: known)
    monkeypatch.setattr(fetch, "PAUSE", 0)
    return known


@pytest.fixture
def server(pinned):
    """A loopback server that gives the scripted answers in turn, repeating the last."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = httpd.script[min(len(httpd.asked), len(httpd.script) - 1)]
            httpd.asked.append(self.path)
            if answer == "stall":
                return time.sleep(0.6)
            self.send_response(answer if isinstance(answer, int) else 200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(answer if isinstance(answer, bytes) else CONTENT)

        def log_message(self, *ignored):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.asked, httpd.url = [], f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.mark.parametrize("faults", [[], [503, CONTENT[:4]], ["stall"]])
def test_passing_faults_are_retried_and_a_good_file_is_fetched_once(
    server, tmp_path, faults, monkeypatch
):
    monkeypatch.setattr(fetch, "TIMEOUT", (3, 0.4 if "stall" in faults else 20))
    server.script = [*faults, CONTENT]
    for _ in range(2):
        assert Store(tmp_path, server.url).get(PATH).read_bytes() == CONTENT
    assert server.asked == [f"/{PATH}"] * len(server.script)


@pytest.mark.parametrize(
    ("answer", "message", "requests"),
    [
        (CONTENT[:4], "cut short", 3),
        (CONTENT.upper(), f"expected blob checksum {BLOB}", 1),
        (404, "not have", 2),
    ],
)
def test_a_bad_download_is_refused_and_leaves_nothing(
    server, tmp_path, answer, message, requests
):
    server.script = [answer]
    with pytest.raises(InputError, match=message):
        Store(tmp_path / "data", server.url).get(PATH)
    assert len(server.asked) == requests
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("below", ["", cohorts.SUBFOLDER])
@pytest.mark.parametrize("as_url", [False, True])
def test_a_folder_or_clone_is_a_mirror_and_replaces_a_damaged_copy(
    pinned, tmp_path, below, as_url
):
    mirror = tmp_path / "my mirror"
    for path, content in (
        (mirror / below / PATH, CONTENT),
        (tmp_path / "data" / PATH, b"damaged"),
    ):
        path.parent.mkdir(parents=True)
        path.write_bytes(content)
    assert (
        Store(tmp_path / "data", mirror.as_uri() if as_url else str(mirror))
        .get(PATH)
        .read_bytes()
        == CONTENT
    )


def test_without_a_network_the_message_names_the_mirror_option(
    cli, monkeypatch, tmp_path
):
    monkeypatch.setattr(fetch, "PAUSE", 0)
    monkeypatch.delenv("OMICSGP_MIRROR")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(
            cohorts, "SOURCE", f"http://127.0.0.1:{closed.getsockname()[1]}"
        )
        assert cli("fetch", status=2).stderr.count("--mirror") == 1
    assert not list(tmp_path.iterdir())


def test_every_cohort_file_has_a_checksum():
    assert {
        path for cohort in cohorts.COHORTS.values() for path in cohort.paths
    } == set(cohorts.checksums())
