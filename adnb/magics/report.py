"""A report as a table and a picture."""

from __future__ import annotations

from base64 import b64encode
from dataclasses import dataclass
from html import escape

from adnb.incremental.graph import Graph
from adnb.incremental.report import Report
from adnb.magics import palette
from adnb.magics.picture import picture


@dataclass(frozen=True)
class ReportView:
    report: Report
    graph: Graph

    def __repr__(self) -> str:
        return repr(self.report)

    def _repr_html_(self) -> str:
        if not self.report.rows():
            return "<p>Nothing has been built yet: a function is built when it is first called.</p>"
        head = "".join(_cell("th", heading) for heading in Report.HEADINGS)
        body = "".join(
            "<tr>"
            + _cell("td", name, palette.CODE)
            + _cell("td", status, f"color:{palette.STATUS[status]};font-weight:600")
            + _cell("td", time, "text-align:right;white-space:nowrap")
            + _cell("td", key, palette.CODE)
            + _cell("td", label, palette.CODE)
            + _cell("td", reused, "text-align:right;white-space:nowrap")
            + _cell("td", reason)
            + "</tr>"
            for name, status, time, key, label, reused, reason in self.report.rows()
        )
        records = [*self.report, *self.report.outdated]
        return (
            f'<table style="margin-left:0"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
            f"<p>{'<br/>'.join(self.report.totals())}</p>{_figure(picture(records, self.graph))}"
        )


def _figure(svg: str) -> str:
    """Embeds the SVG as an image, because GitHub, and JupyterLab in an untrusted notebook, strip `<svg>` tags."""
    if not svg:
        return ""
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    image = f'<img src="{source}" alt="the definitions and their artefacts" style="max-width:none;margin:0"/>'
    return f'<div style="overflow-x:auto">{image}</div>'


def _cell(tag: str, text: str, style: str = "") -> str:
    # What a message puts between backticks is code.
    parts = [f"<code>{part}</code>" if k % 2 else part for k, part in enumerate(escape(text).split("`"))]
    return f'<{tag} style="text-align:left;{style}">{"".join(parts)}</{tag}>'
