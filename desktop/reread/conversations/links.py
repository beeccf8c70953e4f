"""Finds the addresses in prose that become links."""

from markdown_it import MarkdownIt


def with_links(parser: MarkdownIt) -> MarkdownIt:
    """Only those with a scheme, since `main.py` and `setup.sh` are domain names too."""
    parser.options["linkify"] = True
    if parser.linkify:
        parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})
    return parser
