"""Files of no known kind: which are plainly for tools, and which would not reach a model as they are."""

import os
from pathlib import Path

from prespawn import Context
from prespawn_builtin.binary import is_binary

# No model is meant to read these whole, or any client's tools can, so nothing is said of one that is only named.
_FOR_TOOLS = frozenset(
    f".{extension}"
    for extensions in (
        "c cc cpp cs css go h hpp java js jsx kt php py pyi rb rs scala sh sql swift ts tsx typed",  # source
        "cfg conf csv env ini json jsonl lock log ndjson out toml tsv xml yaml yml",  # settings, logs and tables
        "db dbf duckdb gpkg mdb sqlite sqlite3 wal",  # databases
        "arrow avro dat dta feather h5 hdf5 mat nc npy npz orc parquet pickle pkl rds sav shp shx tfrecord",  # data
        "bin ckpt gguf joblib keras onnx pb pt pth safetensors",  # weights
        "a class dll dylib elf exe jar o pyc so war wasm whl",  # programs
        "bz2 dump gz img iso pcap pcapng qcow2 raw tar tgz xz zst",  # archives and dumps
        "der enc gpg kdbx p12 p7s pfx",  # keys and signatures
        "eot map mo otf ttf woff woff2",  # what a site serves
    )
    for extension in extensions.split()
)
_LARGEST_TABLE = 4 * 1024**2  # a million tokens; a longer one is for tools


def is_for_tools(path: str | Path) -> bool:
    """A file with no extension is a program or a setting."""
    extension = os.path.splitext(path)[1].lower()
    return not extension or extension in _FOR_TOOLS


def is_awkward(path: Path, context: Context) -> bool:
    """Whether it is meant to be read, and a client's tools would give the model nonsense or nothing."""
    if is_table_in_another_encoding(path):
        return True
    if path.suffix.lower() in _FOR_TOOLS:
        return False
    return context.true_name(path) != str(path) or (path.suffix != "" and is_binary(context.head_of(path)))


def is_plain(path: Path, context: Context) -> bool:
    """Whether no check could have anything to say of a file that is only named."""
    if is_awkward(path, context):
        return False
    if is_for_tools(path):
        return True
    head = context.head_of(path)
    return bool(head) and not head.startswith(b"version https://")  # as a Git LFS pointer does


def is_table_in_another_encoding(path: Path) -> bool:
    """Whether it is a CSV file that is not UTF-8, as Excel saves them."""
    try:
        if path.suffix.lower() in (".csv", ".tsv") and path.is_file() and path.stat().st_size <= _LARGEST_TABLE:
            path.read_bytes().decode()
    except UnicodeDecodeError:
        return True
    except OSError:
        pass
    return False
