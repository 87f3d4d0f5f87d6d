"""Fixture files, and ways to make variants of them."""

import io
import zipfile

from tests.project import FIXTURES


def sample(name):
    return (FIXTURES / "files" / name).read_bytes()


def saved(save, *args, **options):
    out = io.BytesIO()
    save(out, *args, **options)
    return out.getvalue()


def overwritten(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def zipped(parts):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return out.getvalue()


def edited(package, name, edit):
    """The package with one part changed, or removed if `edit` gives None."""
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        parts = {each: archive.read(each) for each in archive.namelist()}
    parts[name] = edit(parts[name])
    return zipped({each: data for each, data in parts.items() if data is not None})
