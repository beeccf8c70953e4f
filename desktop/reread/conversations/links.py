"""Finds the addresses in prose that become links."""

from markdown_it import MarkdownIt


def with_links(parser: MarkdownIt) -> MarkdownIt:
    """Makes the parser link addresses that have a scheme. Without one, `main.py` would pass for a domain."""
    parser.options["linkify"] = True
    if parser.linkify:
        parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})
    return parser
