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
    out = tmp_path_factory.mktemp("site")
    command = [Path(sys.executable).with_name("jupyter-book"), "build", ROOT, "--path-output", out]
    subprocess.run([*command, "--warningiserror", "--keep-going", "--quiet"], check=True)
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


@pytest.fixture
def page(browser, site, faults):
    """A phone's screen. Any console error, failed request or other host fails the test."""
    context = browser.new_context(viewport={"width": 390, "height": 800})

    def refuse(route):
        faults.append(f"a request for {route.request.url}")
        route.abort()

    context.route(lambda url: not url.startswith((site, "file:")), refuse)
    page = context.new_page()
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("response", lambda response: response.status >= 400 and faults.append(response.url))
    yield page
    context.close()
