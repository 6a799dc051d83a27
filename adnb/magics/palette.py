"""Styles for HTML and SVG output. Each is JupyterLab's own where there is one, so it follows the theme.

The fallbacks are mid-tones that read on white and on black. They serve other front ends, and untrusted notebooks, from
which JupyterLab strips every declaration that has a variable in it.
"""


def _themed(attribute: str, variable: str, fallback: str) -> str:
    return f"{attribute}:{fallback};{attribute}:var(--jp-{variable}, {fallback})"


KEYWORD = _themed("color", "mirror-editor-keyword-color", "#2e9e5b")
NAME = _themed("color", "mirror-editor-def-color", "#3b82d6")
NUMBER = _themed("color", "mirror-editor-number-color", "#b8791a")
STRING = _themed("color", "mirror-editor-string-color", "#d1584f")
COMMENT = _themed("color", "mirror-editor-comment-color", "#808a93")
CODE = _themed("font-family", "code-font-family", "monospace")
CODE_SIZE = _themed("font-size", "code-font-size", "13px")

NEUTRAL = "#8a8f98"
STATUS = {"compiled": "#c9701a", "cached": "#2e9e5b", "outdated": NEUTRAL}
FILL = {STATUS["compiled"]: "#fbe3c8", STATUS["cached"]: "#d0eedb", NEUTRAL: "#eef0f2"}
"""The fill for each outline colour. It is opaque, because an image cannot adapt to the page's background."""
INK = "#1f2328"
