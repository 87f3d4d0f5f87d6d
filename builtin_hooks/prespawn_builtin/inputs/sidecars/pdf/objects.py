"""What a PDF holds outside the text of its pages: form values, comments, links and attachments."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pikepdf
from pikepdf import Array, Dictionary, Name

from prespawn_builtin.inputs.pdf.embedded import is_dynamic_form
from prespawn_builtin.inputs.pdf.streams import listed
from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.office.package import name_of, parse
from prespawn_builtin.inputs.sidecars.page.geometry import Box

_RADIO, _PUSH_BUTTON = 1 << 15, 1 << 16  # field flags
_HIDDEN = 0b100010  # annotation flags: Hidden and NoView
_DEEPEST = 32  # levels of fields; a damaged tree may be a loop
_MARKUP = {"/Highlight": "highlighted", "/Underline": "underlined", "/Squiggly": "underlined", "/Redact": "to redact"}
_DRAWN = {"/Stamp": "stamp", "/Ink": "handwriting"}
_COVERS = ("/Square", "/Circle", "/Polygon", "/FreeText", "/Stamp", "/Ink")


class Note(NamedTuple):
    text: str
    place: Box | None = None  # for what is shown on the page itself, as a field's value is


def _entries(value: Any) -> list[Any]:
    """The dictionaries in what should be an array of them."""
    return [entry for entry in value if isinstance(entry, Dictionary)] if isinstance(value, Array) else []


def _dictionary(value: Any) -> Any:
    return value if isinstance(value, Dictionary) else Dictionary()


def _text(value: Any) -> str:
    if isinstance(value, pikepdf.Stream):
        value = pikepdf.String(value.read_bytes())
    try:
        text = str(value) if isinstance(value, pikepdf.String | Name) else ""
    except UnicodeError:
        text = bytes(value).decode("latin-1")
    return text.removeprefix("/") if isinstance(value, Name) else text


def _flags(value: Any) -> int:
    return value if isinstance(value, int) else 0


def _areas(annotation: Any) -> list[Box]:
    """The stretches of text that it covers."""
    points = annotation.get("/QuadPoints") or annotation.get("/Rect")
    try:
        numbers = [float(number) for number in points]
    except (TypeError, ValueError):
        return []
    corners = [numbers[at : at + 8] for at in range(0, len(numbers) - 3, 8)]
    return [Box(min(each[::2]), min(each[1::2]), max(each[::2]), max(each[1::2])) for each in corners]


class Objects:
    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self._pdf = pdf
        self._pages = list(pdf.pages)
        self._form = _dictionary(pdf.Root.get("/AcroForm"))
        self._shown_fields: set[tuple[str, str]] = set()
        layers = _dictionary(_dictionary(pdf.Root.get("/OCProperties")).get("/D"))
        self.has_layers_off = (
            bool(_entries(layers.get("/OFF"))) or layers.get("/BaseState") == "/OFF" or "/AS" in layers
        )
        self.attachments: list[str] = []  # their names
        for name, attachment in pdf.attachments.items():
            self.attachments.append(attachment.filename or name)

    def strike_outs(self, index: int) -> list[Box]:
        """The lines that a reviewer drew through the text of a page."""
        notes = [note for note in self._annotations(index) if note.get("/Subtype") == "/StrikeOut"]
        middles = [(area, (area.bottom + area.top) / 2) for note in notes for area in _areas(note)]
        return [Box(area.left, middle, area.right, middle) for area, middle in middles]

    def covers(self, index: int) -> list[Box]:
        """The areas in which a reviewer's marks may hide the text of a page."""
        return [area for note in self._annotations(index) if note.get("/Subtype") in _COVERS for area in _areas(note)]

    def notes(self, index: int, text_in: Callable[[Box], str]) -> Iterator[Note]:
        """The fields, comments and links of a page. `text_in` gives the page's text in an area."""
        for annotation in self._annotations(index):
            kind = annotation.get("/Subtype")
            if kind == "/Widget":
                text = self._field(annotation)
            elif kind == "/Link":
                text = _link(annotation, text_in)
            elif kind == "/Popup":  # it repeats its parent
                continue
            else:
                text = self._comment(annotation, text_in)
            if not text:
                continue
            areas = [area for area in _areas(annotation) if area.width and area.height]
            if _flags(annotation.get("/F")) & _HIDDEN:
                yield Note(f"{text} (hidden)")
            elif areas and kind in ("/Widget", "/FreeText"):
                yield Note(text, areas[0])
            else:
                yield Note(text)

    def other_fields(self) -> Iterator[str]:
        """The fields that no page has shown."""
        level = _entries(self._form.get("/Fields"))
        seen: set[tuple[int, int]] = set()
        for _ in range(_DEEPEST):
            yield from filter(None, (self._field(field) for field in level if self._is_unshown(field)))
            level = [kid for field in level for kid in _entries(field.get("/Kids")) if kid.objgen not in seen]
            seen.update(kid.objgen for kid in level if kid.is_indirect)

    def _is_unshown(self, field: Any) -> bool:
        return "/V" in field and _FormField(field).identity() not in self._shown_fields

    @property
    def is_xfa(self) -> bool:
        """Whether the form is one that only Adobe's viewers lay out."""
        return is_dynamic_form(self._pdf)

    def xfa_values(self) -> Iterator[str]:
        packets = self._form.get("/XFA")
        streams = [each for each in listed(packets) if isinstance(each, pikepdf.Stream)]
        root = parse(b"".join(stream.read_bytes() for stream in streams))
        datasets = root if name_of(root) == "datasets" else root.iterfind(".//{*}datasets/{*}data")
        for data in datasets:
            for element in data.iter("{*}*"):
                if (element.text or "").strip():
                    yield layout.labelled(f"field {name_of(element)}", element.text)

    def is_damaged(self, index: int) -> bool:
        """Whether the instructions that draw a page cannot be read."""
        if index >= len(self._pages):
            return False
        self._pdf.get_warnings()  # which forgets the earlier ones
        try:
            pikepdf.parse_content_stream(self._pages[index])
        except (pikepdf.PdfError, pikepdf.DataDecodingError, TypeError, RuntimeError):
            return True
        return bool(self._pdf.get_warnings())

    def _annotations(self, index: int) -> list[Any]:
        return _entries(self._pages[index].obj.get("/Annots")) if index < len(self._pages) else []

    def _comment(self, annotation: Any, text_in: Callable[[Box], str]) -> str:
        kind = str(annotation.get("/Subtype"))
        marks = []
        if kind in _MARKUP:
            marks.append(layout.labelled(_MARKUP[kind], " ".join(map(text_in, _areas(annotation)))))
        elif kind == "/FileAttachment":
            file = _dictionary(annotation.get("/FS"))
            self.attachments.append(_text(file.get("/UF") or file.get("/F")))
            marks.append(layout.labelled("attachment", self.attachments[-1]))
        elif kind in _DRAWN:
            marks.append(layout.labelled(_DRAWN[kind], _text(annotation.get("/Name"))))
        if _text(annotation.get("/Contents")).strip():
            marks.append(layout.labelled("note", _text(annotation.Contents)))
        return " ".join(marks)

    def _field(self, widget: Any) -> str:
        """Empty for a field with no value."""
        field = _FormField(widget)
        value = field.value()
        if not value.strip():
            return ""
        if field.is_passed_over():
            return layout.UNTICKED
        self._shown_fields.add(field.identity())
        text = f"[field {layout.one_line(field.name)}: {layout.one_line(value)}]"
        if field.is_a_chosen_button():
            text = f"{layout.TICKED} {text}"
        caption = layout.one_line(_text(field.get("/TU")))
        return f"{text} ({caption})" if caption and caption != field.name else text


def _link(annotation: Any, text_in: Callable[[Box], str]) -> str:
    address = _text(_dictionary(annotation.get("/A")).get("/URI"))
    if not address:
        return ""
    words = layout.one_line(" ".join(map(text_in, _areas(annotation))))
    return f"[{words}]({address})" if words and words not in address else layout.labelled("link", address)


class _FormField:
    """A form field, which inherits from its parents all that it does not say itself."""

    def __init__(self, widget: Any) -> None:
        self._lineage = [widget]
        while isinstance(self._lineage[-1].get("/Parent"), Dictionary) and len(self._lineage) < _DEEPEST:
            self._lineage.append(self._lineage[-1].Parent)
        self.name = ".".join(_text(each.T) for each in reversed(self._lineage) if "/T" in each)

    def get(self, key: str) -> Any:
        values = [each[key] for each in self._lineage if key in each]
        return values[0] if values else None

    def value(self) -> str:
        value = self.get("/V")
        if self.get("/FT") == "/Btn":
            return self._state(_text(value or self.get("/AS")))
        if isinstance(value, Dictionary):
            return f"signed {_text(value.get('/Name'))}"
        return ", ".join(map(self._as_listed, value if isinstance(value, Array) else [value]))

    def identity(self) -> tuple[str, str]:
        return self.name, self.value()

    def is_a_chosen_button(self) -> bool:
        is_radio = self.get("/FT") == "/Btn" and _flags(self.get("/Ff")) & _RADIO
        return bool(is_radio) and self.value() != layout.UNTICKED

    def is_passed_over(self) -> bool:
        """Whether it is one button of a group in which another has been chosen."""
        states = _dictionary(self._lineage[0].get("/AP")).get("/N")
        chosen = _text(self.get("/V"))
        if self.get("/FT") != "/Btn" or not isinstance(states, Dictionary) or chosen in ("", "Off"):
            return False
        return self._lineage[0].get("/AS", "/Off") == "/Off" and f"/{chosen}" not in states

    def _options(self) -> list[Any]:
        options = self.get("/Opt")
        return list(options) if isinstance(options, Array) else []

    def _as_listed(self, value: Any) -> str:
        """A list may show other words than it saves."""
        saved = _text(value)
        for option in self._options():
            if isinstance(option, Array) and len(option) == 2 and _text(option[0]) == saved != _text(option[1]):
                return f"{_text(option[1])} ({saved})"
        return saved

    def _state(self, state: str) -> str:
        flags = _flags(self.get("/Ff"))
        if state in ("", "Off"):
            return "" if flags & _PUSH_BUTTON else layout.UNTICKED
        if state.isdecimal() and int(state) < len(self._options()):
            state = _text(self._options()[int(state)])
        return state if flags & _RADIO else f"{layout.TICKED} {state}"
