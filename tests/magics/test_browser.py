"""A notebook in JupyterLab, as a browser shows it."""

import os
import re

import nbformat
import pytest
from playwright.sync_api import expect

from tests.incremental.notebook import ROOT, script
from tests.magics import lab

MARKUP = "<b class=injected>bold</b>"
CELLS = {
    "load": "%load_ext adnb\nN = 2",
    "define": f'''%%loma --const N --precision 64
def loss(x: Array[float]) -> float:
    """Is not {MARKUP}."""
    assert x[0] > 0, "{MARKUP}"
    return N * x[1] ** 2''',
    "build": "print('before')\nloss([1.0, 3.0])",
    "mistake": "%%loma\ndef f(x: float) -> float:\n    return y",
    "failure": "loss([1.0])",
    "report": "%loma_report",
    "listing": "%loma_show loss --stage normal",
    "help": "loss?",
    "typing": "",
    "code": "%loma_show loss --stage c",
}
_LUMINANCE = """element => {
    const linear = getComputedStyle(element).color.match(/[\\d.]+/g).map(each => (each / 255) ** 2.2);
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2];
}"""
_ROWS_OF_LONGEST_LINE = """element => {
    const range = document.createRange(), lefts = new Map();
    range.selectNodeContents([...element.children].sort((a, b) => b.textContent.length - a.textContent.length)[0]);
    for (const box of range.getClientRects()) lefts.set(box.top, Math.min(box.left, lefts.get(box.top) ?? Infinity));
    return [...lefts.values()];
}"""


def colour(locator):
    return locator.evaluate("element => getComputedStyle(element).color")


def assert_views_are_readable(notebook, background):
    """Highlighted, with a contrast of 3 to 1 on a background of that luminance, and with the user's markup as text."""
    report, listing = notebook.output("report"), notebook.output("listing")
    expect(report.locator("tbody")).to_contain_text("first build")
    lab.until(lambda: report.locator("img").evaluate("image => image.naturalWidth") > 0)
    expect(listing).to_contain_text(MARKUP)
    assert colour(listing.get_by_text("def", exact=True)) != colour(listing.locator("pre"))
    for element in [*listing.locator("pre, pre span").all(), *report.locator("td").all()]:
        darker, lighter = sorted([element.evaluate(_LUMINANCE), background])
        assert (lighter + 0.05) / (darker + 0.05) > 3, element.inner_text()
    assert notebook.page.locator(".injected").count() == 0
    code = notebook.output("code").locator("pre")
    assert code.evaluate("element => element.scrollWidth <= element.clientWidth")
    # The longest line wraps, and goes on to the right of where it starts.
    first, *rest = code.evaluate(_ROWS_OF_LONGEST_LINE)
    assert rest and min(rest) > first


@pytest.mark.skipif(
    not lab.CHROMIUM and not os.environ.get("ADNB_REQUIRE_BROWSER"), reason="needs Chromium, and none is on PATH"
)
def test_a_notebook_in_jupyterlab(cache, tmp_path):
    assert lab.CHROMIUM, "ADNB_REQUIRE_BROWSER is set, but there is no Chromium on PATH"
    seen = tmp_path / "seen"
    slow = script(tmp_path / "cc", f'[ "$1" = --version ] || until [ -e "{seen}" ]; do sleep 0.05; done\nexec cc "$@"')
    lab.write_notebook(tmp_path / "first.ipynb", CELLS)
    environment = {**os.environ, "CC": slow, "PYTHONPATH": str(ROOT)}
    with lab.server(tmp_path, environment) as address, lab.browser_page() as page:
        notebook = lab.Notebook(page, address, "first.ipynb", list(CELLS))
        notebook.run("load")
        expect(notebook.run("define")).to_be_empty()
        editor = notebook.editor("define")
        keywords = {colour(editor.get_by_text(word, exact=True)) for word in ("def", "assert", "return")}
        assert len(keywords) == 1 and colour(editor) not in keywords

        notebook.start("build")
        try:
            expect(notebook.cell("build")).to_contain_text("adnb: building loss")
        finally:
            seen.touch()
        expect(notebook.output("build")).to_have_text(re.compile(r"^before\s*(\[\d+\]:)?\s*18\.0\s*$"))

        expect(notebook.run("mistake")).to_have_text(re.compile(r"^CompileError: `y` .*<loma cell 4>:3", re.DOTALL))
        failure = notebook.run("failure")
        expect(failure).to_contain_text("<loma cell 2>:5")
        assert ".py" not in failure.inner_text()
        expect(notebook.run("help")).to_contain_text(f"Is not {MARKUP}.")

        notebook.editor("typing").click()
        page.keyboard.type("loss(")
        page.keyboard.press("Shift+Tab")
        expect(page.locator(".jp-Tooltip")).to_contain_text("loss(x: Array[float64]) -> float64")
        page.keyboard.press("Escape")
        notebook.editor("typing").fill("%%loma\nA = zeros(")
        page.keyboard.press("Shift+Tab")
        expect(page.locator(".jp-Tooltip")).to_contain_text("zeros(*shape, dtype=float)")
        page.keyboard.press("Escape")
        notebook.editor("typing").fill("%loma_show loss --stage re")
        page.keyboard.press("Tab")
        expect(page.locator(".jp-Completer-item, .cm-line").filter(has_text="reverse").first).to_be_visible()
        page.keyboard.press("Escape")

        notebook.run("report")
        notebook.run("listing")
        notebook.run("code")
        assert_views_are_readable(notebook, background=1)
        notebook.set_theme("JupyterLab Dark")
        assert_views_are_readable(notebook, background=0.006)

        notebook.command("docmanager:save")
        saved = nbformat.read(tmp_path / "first.ipynb", 4)
        assert "building" not in str(saved.cells[2].outputs)

        # A notebook that has changed since this server signed it is not trusted.
        saved.cells[0].source += "\n"
        nbformat.write(saved, tmp_path / "untrusted.ipynb")
        notebook = lab.Notebook(page, address, "untrusted.ipynb", list(CELLS))
        assert not page.evaluate("jupyterapp.shell.currentWidget.model.cells.get(5).trusted")
        assert_views_are_readable(notebook, background=0.006)
