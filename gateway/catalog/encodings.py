"""Turns bytes into the characters that Postgres takes them for, and back."""

# Left out are the encodings that Python lacks, and those in which the server may read a wide character
# as a backslash. Of these, only ASCII can be read.
CODECS = {
    "UTF8": "utf-8",
    "UNICODE": "utf-8",  # the one alias that the server reports as it was given
    "SQL_ASCII": "utf-8",
    "BIG5": "big5",
    "EUC_CN": "gb2312",
    "EUC_JP": "euc_jp",
    "EUC_KR": "euc_kr",
    "GB18030": "gb18030",
    "GBK": "gbk",
    "KOI8R": "koi8_r",
    "KOI8U": "koi8_u",
    "SJIS": "cp932",
    "UHC": "cp949",
    **{f"ISO_8859_{part}": f"iso8859_{part}" for part in range(5, 9)},
    **{f"LATIN{number}": f"latin{number}" for number in range(1, 11)},
    **{f"WIN{page}": f"cp{page}" for page in (866, 874, *range(1250, 1259))},
}

# The characters that Python reads, and those that Postgres reads in the same bytes.
_DISPUTED = {
    "BIG5": ("\u2574\uffe3\u02cd", "\ufffd\ufffd\ufffd"),
    "EUC_JP": ("\u301c\u2016\u2212\xa2\xa3\xac\xa6", "\uff5e\u2225\uff0d\uffe0\uffe1\uffe2\uffe4"),
}

# SQL_ASCII takes any bytes. A private-use character stands for each that is not UTF-8, and the bytes of
# a real such character are stood for in turn, so that different bytes never give the same text.
_STAND_INS = {byte: chr(0x10FE00 + byte) for byte in range(0x80, 0x100)}
_FROM_STRAY = {0xDC00 + byte: stand_in for byte, stand_in in _STAND_INS.items()} | {
    ord(each): "".join(_STAND_INS[byte] for byte in each.encode()) for each in _STAND_INS.values()
}
_TO_STRAY = {ord(stand_in): 0xDC00 + byte for byte, stand_in in _STAND_INS.items()}


def decode(data: bytes, encoding: str, errors: str = "strict") -> str:
    if encoding == "SQL_ASCII":
        return data.decode(errors="surrogateescape").translate(_FROM_STRAY)
    codec = CODECS.get(encoding, "ascii")
    text = data.decode(codec, errors)
    if encoding not in _DISPUTED:
        return text
    # These codecs also fold some characters into others, which Postgres keeps apart.
    if errors == "strict" and (again := text.encode(codec)) != data:
        at = next(at for at, (one, other) in enumerate(zip(data, again, strict=False)) if one != other)
        raise UnicodeDecodeError(codec, data, at, at + 1, "ambiguous character")
    return text.translate(str.maketrans(*_DISPUTED[encoding]))


def encode(text: str, encoding: str, errors: str = "strict") -> bytes:
    if encoding == "SQL_ASCII":
        return text.translate(_TO_STRAY).encode(errors="surrogateescape")
    if encoding in _DISPUTED:
        text = text.translate(str.maketrans(*reversed(_DISPUTED[encoding])))
    return text.encode(CODECS.get(encoding, "ascii"), errors)
