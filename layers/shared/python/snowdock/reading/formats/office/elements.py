"""Parses XML with no regard to namespaces, as calamine does. They differ between writers, and some omit them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat


def parse_elements(file: IO[bytes]) -> Iterator[Element]:
    """Each element once it is complete, with no prefix on any name. Raises ValueError if the XML is malformed."""
    tree, parser, complete = TreeBuilder(), expat.ParserCreate(), list[Element]()

    def start(tag: str, attributes: dict[str, str]) -> None:
        tree.start(tag.rpartition(":")[2], {name.rpartition(":")[2]: value for name, value in attributes.items()})

    parser.StartElementHandler, parser.CharacterDataHandler = start, tree.data
    parser.EndElementHandler = lambda tag: complete.append(tree.end(tag.rpartition(":")[2]))
    try:
        while block := file.read(1 << 16):
            parser.Parse(block)
            yield from complete
            complete.clear()
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise ValueError(str(error)) from error
    yield from complete
