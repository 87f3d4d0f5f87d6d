"""DrawingML, in which Word, Excel and PowerPoint all keep their pictures, charts, diagrams and shapes."""

from collections.abc import Iterable, Iterator

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.marks import LOWERED, RAISED, STRUCK, spelled_out
from prespawn_builtin.inputs.sidecars.number_formats import formatter
from prespawn_builtin.inputs.sidecars.office.numbering import has_a_meaning
from prespawn_builtin.inputs.sidecars.office.package import Element, Package, attribute, below, first, integer, name_of
from prespawn_builtin.inputs.sidecars.omissions import Location, Omissions
from prespawn_builtin.inputs.sidecars.symbols import as_shown

ACTIVEX = "ActiveX control"  # its state is in a binary part that is not read
ARROW, SHAPE = "arrow", "drawn shape"


def alt_text(shape: Element) -> str:
    for properties in below(shape, "docPr", "cNvPr"):
        text = properties.get("descr") or properties.get("title")
        if text:
            return str(text)
    return ""


def name_shapes(shapes: Iterable[Element], left_out: Omissions, place: Location | None = None) -> None:
    """Count the arrows, and the other shapes that say what they have to say without words."""
    for shape in shapes:
        ends = [end for end in below(shape, "headEnd", "tailEnd") if end.get("type", "none") != "none"]
        outline = attribute(first(shape, "spPr", "prstGeom"), "prst") or ""
        if ends or below(shape, "stCxn", "endCxn") or "arrow" in outline.lower():
            left_out.thing(ARROW, place)
        elif not below(shape, "t", "ph", "blip") and shape.find(".//{*}cNvSpPr[@txBox]") is None:
            left_out.thing(SHAPE, place)


def diagram(root: Element) -> str:
    """SmartArt as a nested list, since in a chart of an organisation it matters who is under whom."""
    mark_runs(root)
    texts = {point.get("modelId"): " ".join(paragraphs(point)) for point in below(root, "pt")}
    links = [link for link in below(root, "cxn") if link.get("type", "parOf") == "parOf"]
    children: dict[str, list[str]] = {}
    for link in sorted(links, key=lambda link: integer(link.get("srcOrd"))):
        children.setdefault(link.get("srcId"), []).append(link.get("destId"))

    def lines(key: str, depth: int) -> Iterator[str]:
        text = texts.pop(key, "")
        if text:
            yield f"{'  ' * depth}- {text}"
        for child in children.pop(key, ()):
            yield from lines(child, depth + bool(text))

    return "\n".join(line for key in list(texts) for line in lines(key, 0))


def mark_runs(root: Element) -> None:
    """Write into each run's text what its formatting means."""
    for run in below(root, "r"):
        text, properties = first(run, "t"), first(run, "rPr")
        if text is None or properties is None or not text.text:
            continue
        shown = as_shown(text.text, attribute(first(properties, "sym"), "typeface"), private_only=True)
        shown = as_shown(shown, attribute(first(properties, "latin"), "typeface"))
        baseline = properties.get("baseline", "0")
        if baseline.strip("0%"):
            shown = (LOWERED if baseline.startswith("-") else RAISED).around(shown)
        if properties.attrib.pop("strike", "noStrike") != "noStrike":
            shown = STRUCK.around(shown)
        text.text = shown
    for bullet in root.iterfind(".//{*}p/{*}pPr/{*}buChar"):
        font = attribute(first(bullet.getparent(), "buFont"), "typeface")
        sign, text = as_shown(bullet.get("char", ""), font), bullet.getparent().getparent().find("{*}r/{*}t")
        if has_a_meaning(sign) and text is not None:
            text.text = f"{sign} {text.text or ''}"


def paragraphs(root: Element) -> list[str]:
    texts = []
    for paragraph in below(root, "p"):
        pieces = ["\n" if name_of(piece) == "br" else piece.text or "" for piece in below(paragraph, "t", "br")]
        texts.append(spelled_out("".join(pieces)).strip())
    return [text for text in texts if text]


def chart(package: Package, part: str) -> str:
    """Its titles and labels, and the values that were saved with it."""
    root = package.tree(part)
    labels = paragraphs(root)
    for shapes in package.linked(part, "chartUserShapes"):
        labels += paragraphs(package.tree(shapes))
    tables = [*_series_tables(root), *map(_data_table, below(root, "data"))]
    return "\n".join([layout.labelled("chart", "; ".join(labels)), *filter(None, tables)])


def _series_tables(root: Element) -> Iterator[str]:
    """One table for all the series that have the same categories."""
    groups: dict[tuple[tuple[int, str], ...], list[tuple[str, dict[int, str]]]] = {}
    for series in below(root, "ser"):
        name = " ".join(value.text or "" for title in series.findall("{*}tx") for value in below(title, "v"))
        columns = groups.setdefault(tuple(_points(series, "cat", "xVal").items()), [])
        columns.append((name, _points(series, "val", "yVal")))
        if first(series, "bubbleSize") is not None:
            columns.append((f"size of {name}", _points(series, "bubbleSize")))
    for categories, columns in groups.items():
        yield _table([("chart", dict(categories)), *columns])


def _points(series: Element, *names: str) -> dict[int, str]:
    points: dict[int, str] = {}
    for source in series:
        if name_of(source) not in names:
            continue
        show = formatter(source.findtext(".//{*}formatCode") or "General")
        for point in below(source, "pt"):
            value = point.findtext("{*}v") or ""
            if name_of(point.getparent()).startswith("num"):
                value = show(value)
            index = int(point.get("idx", 0))
            points[index] = f"{value} {points.get(index, '')}".strip()  # categories may have several levels
    return points


def _data_table(data: Element) -> str:
    """Waterfalls, treemaps and the other newer charts keep their values apart from their series."""
    columns = []
    for level in below(data, "lvl"):
        points = {int(point.get("idx", 0)): point.text or "" for point in below(level, "pt")}
        columns.append((level.getparent().get("type", ""), points))
    return _table(columns)


def _table(columns: list[tuple[str, dict[int, str]]]) -> str:
    indexes = sorted({index for _, points in columns for index in points})
    rows = [[points.get(index, "") for _, points in columns] for index in indexes]
    return layout.table([[name for name, _ in columns], *rows]) if rows else ""
