"""A JupyterLab on loopback, and a page of it in headless Chromium."""

import json
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PATIENCE_SECONDS = 120
_NUMBERED = re.compile(r"\[\d+\]:")
# Neither the browser nor the server may reach for the network.
_BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_SERVER_FLAGS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--expose-app-in-browser",
    "--LabApp.news_url=",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


@contextmanager
def server(folder, environment):
    """Serves `folder`, with none of the user's own settings or kernels. Yields a URL template for a file's name."""
    token = secrets.token_hex()
    private = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = {**environment, **{name: str(folder / ".home" / name) for name in private}, "JUPYTER_TOKEN": token}
    process = subprocess.Popen([sys.executable, "-m", "jupyterlab", *_SERVER_FLAGS], cwd=folder, env=environment)
    try:
        # Written once the port is bound.
        announcement = folder / ".home" / "JUPYTER_RUNTIME_DIR" / f"jpserver-{process.pid}.json"
        until(lambda: process.poll() is not None or announcement.exists() and announcement.read_text().endswith("}"))
        yield json.loads(announcement.read_text())["url"] + "lab/tree/{}?reset&token=" + token
    finally:
        process.terminate()
        process.wait()


@contextmanager
def browser_page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_BROWSER_FLAGS)
        # Tall, because JupyterLab draws only the cells that are in view.
        page = browser.new_page(viewport={"width": 1100, "height": 2400})
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        expect.set_options(timeout=PATIENCE_SECONDS * 1000)
        yield page
        browser.close()


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def write_notebook(path, cells):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells.values()])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, path)


class Notebook:
    """An open notebook, whose kernel has started. Its cells go by `names`."""

    def __init__(self, page, address, file, names):
        self.page, self._names = page, names
        page.goto(address.format(file))
        session = "window.jupyterapp?.shell.currentWidget?.sessionContext"
        page.wait_for_function(f"{session}?.path == '{file}' && {session}.session?.kernel?.status == 'idle'")

    def command(self, name, **arguments):
        """Runs a JupyterLab command, and waits until it has finished."""
        self.page.evaluate("async call => { await jupyterapp.commands.execute(...call) }", [name, arguments])

    def cell(self, name):
        return self.page.locator(".jp-Notebook .jp-Cell").nth(self._names.index(name))

    def editor(self, name):
        return self.cell(name).locator(".cm-content")

    def start(self, name):
        self.editor(name).click()
        self.page.keyboard.press("Control+Enter")

    def output(self, name):
        """Waits until the cell has been run."""
        expect(self.cell(name).locator(".jp-InputPrompt")).to_have_text(_NUMBERED)
        return self.cell(name).locator(".jp-OutputArea")

    def run(self, name):
        self.start(name)
        return self.output(name)

    def set_theme(self, name):
        self.command("apputils:change-theme", theme=name)
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", name)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)
