"""Colours for HTML and SVG output. Each is JupyterLab's own where there is one, so it follows the theme.

The fallbacks, for other front ends, are mid-tones that read on white and on black.
"""

KEYWORD = "var(--jp-mirror-editor-keyword-color, #2e9e5b)"
NAME = "var(--jp-mirror-editor-def-color, #3b82d6)"
NUMBER = "var(--jp-mirror-editor-number-color, #b8791a)"
STRING = "var(--jp-mirror-editor-string-color, #d1584f)"
COMMENT = "var(--jp-mirror-editor-comment-color, #808a93)"
CODE_FONT = "var(--jp-code-font-family, monospace)"

STATUS = {"compiled": "#d9822b", "cached": "#2e9e5b"}
NEUTRAL = "#8a8f98"
