"""DrawingML, in which Word, Excel and PowerPoint all keep their pictures, charts, diagrams and shapes."""

from collections.abc import Iterator

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.marks import LOWERED, RAISED, STRUCK, spelled_out
from prespawn_builtin.inputs.sidecars.number_formats import formatter
from prespawn_builtin.inputs.sidecars.office.package import Element, Package, attribute, below, first, name_of
from prespawn_builtin.inputs.sidecars.symbols import as_shown

ACTIVEX = "ActiveX control"  # its state is in a binary part that is not read


def alt_text(shape: Element) -> str:
    for properties in below(shape, "docPr", "cNvPr"):
        text = properties.get("descr") or properties.get("title")
        if text:
            return str(text)
    return ""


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
