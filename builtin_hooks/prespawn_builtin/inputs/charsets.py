"""Text in the charset that a mail declares, read as mail programs read it."""

import codecs

# Programs write these names and use the wider Windows code page. From the WHATWG Encoding Standard's labels.
_WIDER = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "iso2022_jp": "iso2022_jp_ext",
}


def codec_for(charset: str) -> str | None:
    """None for a name that says nothing of the bytes outside ASCII."""
    # Python has "cp874" for "windows-874", and "iso-8859-8" for "iso-8859-8-i".
    name = charset.lower().removeprefix("x-").removesuffix("-i").replace("windows-31j", "cp932")
    try:
        name = codecs.lookup(name.replace("windows-", "cp")).name
        "a".encode(name)  # some codecs, such as base64, are not for text
    except LookupError:
        return None
    return None if name == "ascii" else _WIDER.get(name, name)


def decoded(data: bytes, charset: str = "") -> str:
    codec = codec_for(charset)
    try:
        return data.decode(codec or "utf-8")
    except UnicodeDecodeError:
        return data.decode(codec or "cp1252", "replace")
