"""Cues as TTML."""

from xml.etree.ElementTree import Element, SubElement, tostring

import regex
from pysubs2.time import ms_to_times

from app.formats.cues import Cue
from app.formats.units import one_line, spell

_NAMESPACE = "http://www.w3.org/ns/ttml"
_NOT_IN_XML = regex.compile(r"[\ufffe\uffff\p{Cs}]")
_REGION = {
    "xml:id": "bottom",
    "tts:origin": "10% 70%",
    "tts:extent": "80% 25%",
    "tts:displayAlign": "after",
    "tts:textAlign": "center",
}


def _clock(milliseconds: int) -> str:
    return "{:02d}:{:02d}:{:02d}.{:03d}".format(*ms_to_times(milliseconds))


def _fill(paragraph: Element, cue: Cue, agents: dict[str, str], karaoke: bool) -> None:
    for number, line in enumerate(cue.lines):
        if number:
            SubElement(paragraph, "br")
        span = SubElement(paragraph, "span")
        if line[0].speaker:
            span.set("ttm:agent", agents[line[0].speaker])
        if line[0].right_to_left:
            span.attrib |= {"tts:direction": "rtl", "tts:unicodeBidi": "embed"}
        span.text = cue.prefix + ("" if karaoke else spell(line))
        for unit in line if karaoke else ():
            word = SubElement(span, "span")
            word.text = unit.text if unit is line[0] else unit.space + unit.text
            # A child's times count from its parent's start.
            lit = {"begin": _clock(max(unit.start - cue.start, 0)), "tts:color": "yellow"}
            word.append(Element("set", lit))
            word[0].tail, word.text = word.text, None


def write_ttml(cues: list[Cue], language: str | None, karaoke: bool) -> str:
    namespaces = {"xmlns": _NAMESPACE, "xmlns:tts": f"{_NAMESPACE}#styling"}
    root = Element(
        "tt", namespaces | {"xmlns:ttm": f"{_NAMESPACE}#metadata", "xml:lang": language or ""}
    )
    head = SubElement(root, "head")
    speakers = dict.fromkeys(unit.speaker for cue in cues for unit in cue.units if unit.speaker)
    agents = {name: f"speaker{number}" for number, name in enumerate(speakers, 1)}
    metadata = SubElement(head, "metadata")
    for name, id in agents.items():
        agent = SubElement(metadata, "ttm:agent", {"xml:id": id, "type": "person"})
        SubElement(agent, "ttm:name", type="alias").text = one_line(name)
    SubElement(SubElement(head, "layout"), "region", _REGION)
    body = SubElement(SubElement(root, "body", region="bottom"), "div")
    for cue in cues:
        paragraph = SubElement(body, "p", begin=_clock(cue.start), end=_clock(cue.end))
        _fill(paragraph, cue, agents, karaoke)
        body.text = paragraph.tail = "\n"
    return _NOT_IN_XML.sub(
        "", f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
    )
