"""A rendered page as an element tree, parsed as a browser would tokenise it."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, dict(attrs))
        if tag == "meta":
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag, f"stray </{tag}>"

    def handle_data(self, data):
        self.tree.data(data)


def parse(html):
    parser = _Parser()
    parser.feed(html)
    return parser.tree.close()


def by_id(page, name):
    return page.find(f".//*[@id='{name}']")


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def table_rows(table):
    """The text of each row's cells, by the first word of the row."""
    rows = [row for row in table.iterfind("tbody/tr") if row.find("td") is not None]
    return {words(row).split()[0]: [words(cell) for cell in row.iterfind("td")] for row in rows}
