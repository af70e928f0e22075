"""Sphinx's settings. ``make docs`` builds the manual."""

project = "sb3_guided"
extensions = ["myst_parser", "sphinx.ext.autodoc"]
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
html_theme_options = {"page_width": "1150px"}
html_show_copyright = False
