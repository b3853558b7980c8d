"""The book, built afresh and served from a sub-path, in Chromium."""

import os
import shutil
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from filelock import FileLock
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
NAMES = ("chromium", "chromium-browser", "google-chrome")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


# Module scope, because Playwright's event loop would get in the way of papermill's and nbval's.
@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
    if not program:
        pytest.skip("no Chromium was found: install it, or put its path in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Once for all of pytest's processes, whose folders lie side by side."""
    own = tmp_path_factory.getbasetemp()
    out = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "site"
    command = [Path(sys.executable).with_name("jupyter-book"), "build", ROOT, "--path-output", out]
    with FileLock(out.with_suffix(".lock")):
        if not (out / "done").exists():
            subprocess.run([*command, "--warningiserror", "--keep-going", "--quiet"], check=True)
            (out / "done").touch()
    return out / "_build" / "html"


@pytest.fixture(scope="session")
def serve():
    """Gives a folder an address, until the tests end."""
    servers = []

    def serve(folder):
        handler = partial(QuietHandler, directory=folder.parent)
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), handler))
        Thread(target=server.serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}/{folder.name}/"

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def site(built, serve):
    return serve(built)


@pytest.fixture
def faults():
    """What went wrong in the page. A test takes out what it meant to go wrong."""
    found = []
    yield found
    assert found == []


@pytest.fixture(scope="module")
def tab(browser):
    """One for all of a file's tests, since a new one takes longer to open than most take to run."""
    return browser.new_page()


@pytest.fixture
def page(tab, site, faults):
    """A phone's screen. Any console error, failed request or other host fails the test."""

    def refuse(route):
        faults.append(f"a request for {route.request.url}")
        route.abort()

    listeners = {
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "pageerror": lambda error: faults.append(str(error)),
        "response": lambda response: response.status >= 400 and faults.append(response.url),
    }
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.context.route(lambda url: not url.startswith((site, "file:")), refuse)
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.goto("about:blank")
    tab.context.unroute_all()
