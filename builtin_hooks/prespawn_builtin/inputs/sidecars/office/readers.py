"""From an office file to the reader for its format. Each is imported only when it is needed."""

import zipfile
from pathlib import Path

from prespawn_builtin.inputs.formats import Format
from prespawn_builtin.inputs.ole import zip_source
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.office.package import Package
from prespawn_builtin.inputs.sidecars.omissions import name_in_text


def read_office(path: Path, actual: Format, budget: Budget) -> Draft:
    if actual.name == "xls":
        from prespawn_builtin.inputs.sidecars.office.sheets.xls import read_xls

        return read_xls(path, budget)
    if actual.name == "doc":
        from prespawn_builtin.inputs.sidecars.office.doc import read_doc

        return read_doc(path)
    if actual.name == "ppt":
        from prespawn_builtin.inputs.sidecars.office.slides import read_ppt

        return read_ppt(path)
    with zipfile.ZipFile(zip_source(path)) as zip_file:
        package = Package(zip_file)
        draft = _read_package(package, actual, budget)
    for part in package.damaged:
        draft.left_out.remark(f"whatever is lost from its damaged part {name_in_text(part)}")
    return draft


def _read_package(package: Package, actual: Format, budget: Budget) -> Draft:
    if actual.name == "xlsx" and not package.main.endswith(".bin"):
        from prespawn_builtin.inputs.sidecars.office.sheets.xlsx import read_xlsx

        return read_xlsx(package, budget)
    if actual.name == "docx":
        from prespawn_builtin.inputs.sidecars.office.word import read_docx

        return read_docx(package, budget)

    from prespawn_builtin.inputs.sidecars.office import odp, opendocument, slides
    from prespawn_builtin.inputs.sidecars.office.sheets import ods, xlsb

    match actual.name:
        case "pptx":
            return slides.read_pptx(package)
        case "odt":
            return opendocument.read_odt(package)
        case "odp":
            return odp.read_odp(package)
        case "ods":
            return ods.read_ods(package, budget)
    return xlsb.read_xlsb(package, budget)
