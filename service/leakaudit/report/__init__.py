"""A report as a page or as Markdown, from its data alone."""

from leakaudit.report.html import CONTENT_SECURITY_POLICY, STYLE_SOURCE, render_html
from leakaudit.report.markdown import render_markdown

__all__ = ["CONTENT_SECURITY_POLICY", "STYLE_SOURCE", "render_html", "render_markdown"]
