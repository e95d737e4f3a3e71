"""Normalizers of text. Each rewrites all the lower-case values of a column at once."""

import re
import string
import unicodedata
from collections.abc import Iterable, Mapping
lazy import html

import numpy as np

from linklab.core.arrays import Bools, count_unique
from linklab.core.imports import defer_transitive_imports
from linklab.core.strings import PackedStrings, Ranges, pack_ranges, pack_strings

MAX_TEXT_LENGTH = 400  # characters kept of a value: its prefix says what it is about
SEPARATORS = re.compile(r"[,;:|()\[\]]")
OTHER_MARKS = re.compile(r"[^\w\s]")
ASCII_SEPARATORS = b",;:|()[]\t\n\v\f\r\x1c\x1d\x1e\x1f"  # and where str.split() splits
ASCII_TO_TEXT = (  # the table and the deletions for bytes.translate
    bytes.maketrans(ASCII_SEPARATORS, b" " * len(ASCII_SEPARATORS)),
    bytes(n for n in range(1, 128) if OTHER_MARKS.match(chr(n)) and n not in ASCII_SEPARATORS),
)
WORD = re.compile(r"\w+")
NON_LATIN = re.compile(r"[^\W\d_\0-\u036f\u1e00-\u1eff]")
LIST_SEPARATOR = re.compile(r"[|;]|\*\*")
DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})
# Apostrophes join the parts of a word, and other punctuation separates words.
WORD_SEPARATORS = (string.punctuation + string.whitespace + "\x1c\x1d\x1e\x1f").encode()
TO_WORDS = bytes.maketrans(WORD_SEPARATORS, b" " * len(WORD_SEPARATORS)), b"'`"
NON_ASCII_SPACE = re.compile(r"[^\S\0-\x7f]")
GROUPING = b" ().-/+_"  # between the characters of a code
# Each alternative starts with a rare character, so that the search skips the digits.
PHONE_EXTRAS = re.compile(r"\(0\)|ext\.? ?\d+(?![^\0])|x(?<= x) ?\d+(?![^\0])")
PHONE_DIGITS = 9  # kept from the end: what precedes them is mostly a country or trunk prefix
EMAIL_EXTRAS = re.compile(r"mailto:|\+[^@\0]*(?=@)")
ADDRESS_WORDS = {
    **dict.fromkeys(["unit", "apt", "apartment", "flat", "suite", "ste"], ""),
    **{"st": "street", "rd": "road", "av": "avenue", "ave": "avenue", "dr": "drive"},
    **{"ct": "court", "crt": "court", "cres": "crescent", "pl": "place", "ln": "lane"},
    **{"blvd": "boulevard", "bvd": "boulevard", "hwy": "highway", "pde": "parade"},
    **{"tce": "terrace", "cl": "close", "cct": "circuit", "sq": "square", "pkwy": "parkway"},
    **{"mt": "mount", "n": "north", "s": "south", "e": "east", "w": "west", "str": "strasse"},
}
LEGAL_FORMS = frozenset(
    WORD.findall(
        "inc incorporated corp corporation co company ltd limited pty proprietary llc llp plc "
        "gmbh ag kg sa sas sarl spa srl bv nv ab oy kk kabushiki kaisha"
    )
)
TITLES = frozenset(["mr", "mrs", "ms", "miss", "mx", "dr", "prof"])
LEADING_TITLE = re.compile(rf"\0(?:{'|'.join(sorted(TITLES))}) ")


def normalize_text(value: str) -> str:
    """Return the prefix of a long value as lower-case letters, digits and single spaces.

    >>> normalize_text("Caf&eacute; DMC-FX35/K,(black)")
    'cafe dmcfx35k black'
    """
    text = unicodedata.normalize("NFKD", html.unescape(value[:MAX_TEXT_LENGTH])).lower()
    return " ".join(OTHER_MARKS.sub("", SEPARATORS.sub(" ", text)).split())


def normalize_texts(values: Iterable[str]) -> list[str]:
    """Apply `normalize_text` to each value. Plain ASCII values are translated in one call."""
    prefixes = [
        value[:MAX_TEXT_LENGTH]
        if value.isascii() and "&" not in value and "\0" not in value
        else normalize_text(value)
        for value in values
    ]
    text = "\0".join([*prefixes, ""]).encode().lower().translate(*ASCII_TO_TEXT)
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return [value.strip(" ") for value in text.decode().split("\0")[:-1]]


def mark_decimal(values: PackedStrings) -> Bools:
    """Mark the values for which `str.isdecimal` is true."""
    is_other = (values.data - np.uint8(ord("0")) > 9) & (values.data > 0)
    is_decimal = ~values.mark_containing(is_other) & (values.lengths > 0)
    non_ascii = values.find_non_ascii()
    is_decimal[non_ascii] = list(map(str.isdecimal, values.select(non_ascii)))
    return is_decimal


def transliterate(values: Iterable[str], *, all_scripts: bool = False) -> PackedStrings:
    """Remove accents. Other scripts become Latin too, if a tenth of the values are in Latin.

    A name that occurs with an umlaut also absorbs its spelling with a digraph.

    >>> transliterate(["josé", "müller", "mueller", "samuel", "мира"]).tolist()
    ['jose', 'muller', 'muller', 'samuel', 'mira']
    """
    if (packed := pack_strings(values)).is_ascii:
        return packed
    with defer_transitive_imports():  # else it imports tempfile and shutil, which it never uses
        from anyascii import anyascii

    non_ascii = packed.find_non_ascii()
    text = packed.select(non_ascii).text
    if not all_scripts and NON_LATIN.search(text):
        has_latin = packed.mark_containing(packed.data - np.uint8(ord("a")) < 26)
        all_scripts = 10 * int(has_latin.sum()) > len(packed)
    table = {
        ord(char): anyascii(char).lower()
        for char in set(text)
        if (char.isalpha() or unicodedata.category(char).startswith("M"))
        and (all_scripts or char <= "\u036f" or "\u1e00" <= char <= "\u1eff")
    }
    variants = {
        expanded.translate(table): word.translate(table)
        for word in set(WORD.findall(text))
        if len(word) > 3 and (expanded := word.translate(DIGRAPHS)) != word
    }
    packed = packed.replace(non_ascii, PackedStrings(text.translate(table)))
    if not variants:
        return packed
    spaced = _keep_words(packed)
    words = _split_words(spaced)
    positions = words.offsets.take(words.find_members(variants))
    affected = count_unique(spaced.offsets.searchsorted(positions, "right") - 1)[0]
    return packed.rewrite(
        affected, lambda value: WORD.sub(lambda word: variants.get(word[0], word[0]), value)
    )


def _keep_words(values: PackedStrings) -> PackedStrings:
    """Keep the words of each value, with single spaces."""
    if not values.is_ascii:
        values = PackedStrings(NON_ASCII_SPACE.sub(" ", values.text))
    return _collapse_spaces(values.data.tobytes().translate(*TO_WORDS))


def _collapse_spaces(data: bytes) -> PackedStrings:
    """Pack values without the spaces that repeat, or that start or end a value."""
    characters = np.frombuffer(b"\0" + data, np.uint8)
    is_space = characters == ord(" ")
    characters = characters[1:][~(is_space[1:] & (is_space | (characters == 0))[:-1])]
    is_kept = np.append((characters[:-1] != ord(" ")) | (characters[1:] != 0), True)
    return PackedStrings(characters if is_kept.all() else characters[is_kept])


def _split_words(values: PackedStrings) -> PackedStrings:
    """Return the words of all the values, at the same offsets as they have in the values."""
    return PackedStrings.from_buffer(values.buffer * (values.buffer != ord(" ")))


def _replace_words(values: PackedStrings, changes: Mapping[str, str]) -> PackedStrings:
    """Replace the words that are keys of `changes`, in values that have single spaces."""
    words = _split_words(values)
    if not len(found := words.find_members(changes)):
        return values
    new_words = words.rewrite(found, changes.__getitem__)
    is_any_removed = not new_words.lengths.take(found).all()
    new_words.data[new_words.offsets[1:] - 1] = values.data.take(words.offsets[1:] - 1)
    data = new_words.data.tobytes()
    return _collapse_spaces(data) if is_any_removed else PackedStrings(data)


def remove_grouping(values: PackedStrings) -> PackedStrings:
    """Remove the spaces and punctuation that group the characters of a code."""
    return PackedStrings(values.data.tobytes().translate(None, GROUPING))


def normalize_names(values: Iterable[str]) -> PackedStrings:
    """Keep the words of personal names, without accents, punctuation or a leading title.

    >>> normalize_names(["dr. o'neil-núñez,  j."]).tolist()
    ['oneil nunez j']
    """
    text = "\0" + transliterate(values).map_slices(_keep_words).text
    return PackedStrings(LEADING_TITLE.sub("\0", text)[1:])


def normalize_organisations(values: Iterable[str]) -> PackedStrings:
    """Keep the words of organisations' names, without legal forms.

    >>> normalize_organisations(["the smith & sons co., ltd.", "smith and sons b.v."]).tolist()
    ['smith sons', 'smith sons']
    """
    undotted = PackedStrings(pack_strings(values).text.replace(".", ""))
    names = transliterate(undotted).map_slices(_keep_words)
    ignored = dict.fromkeys([*LEGAL_FORMS, "the", "and", "of"], "")
    shortened = names.map_slices(lambda part: _replace_words(part, ignored))
    emptied = np.flatnonzero(shortened.lengths == 0)
    return shortened.replace(emptied, names.select(emptied))


def normalize_addresses(values: Iterable[str]) -> PackedStrings:
    """Keep the words of addresses, with abbreviations in full.

    >>> normalize_addresses(["unit 2, 12 high st.", "2/12  high  street"]).tolist()
    ['2 12 high street', '2 12 high street']
    """
    return transliterate(values).map_slices(
        lambda part: _replace_words(_keep_words(part), ADDRESS_WORDS)
    )


def normalize_codes(values: Iterable[str]) -> PackedStrings:
    """Remove the spaces and punctuation that group a code's characters, but not a minus sign."""
    packed = pack_strings(values)
    negative = np.flatnonzero(packed.data.take(packed.offsets[:-1]) == ord("-"))
    return remove_grouping(packed).rewrite(negative, "-".__add__)


def normalize_phones(values: Iterable[str]) -> PackedStrings:
    """Keep the end of each phone number, without an extension.

    >>> normalize_phones(["(02) 6125 5000", "+61 (0)2 6125-5000 ext. 12"]).tolist()
    ['261255000', '261255000']
    """
    codes = remove_grouping(PackedStrings(PHONE_EXTRAS.sub("", pack_strings(values).text)))
    buffer, starts, ends = codes.get_ranges()
    starts = np.maximum(starts, ends - PHONE_DIGITS)
    for index in codes.find_non_ascii().tolist():  # whose characters are not single bytes
        starts[index] = ends[index] - len(
            codes[index][-PHONE_DIGITS:].encode(errors="surrogatepass")
        )
    return pack_ranges(Ranges(buffer, starts, ends).skip_leading("0"))


def normalize_emails(values: Iterable[str]) -> PackedStrings:
    """Keep the address, without a display name or a +tag.

    >>> normalize_emails(["mira <mira+news@example.org>"]).tolist()
    ['mira@example.org']
    """
    emails = pack_strings(values)
    if (emails.data == ord("+")).any() or (emails.data == ord(":")).any():
        emails = PackedStrings(EMAIL_EXTRAS.sub("", emails.text))
    bracketed = np.flatnonzero(emails.data.take(emails.offsets[1:] - 2) == ord(">"))
    return emails.rewrite(bracketed, lambda v: v[v.rfind("<") + 1 : -1] if "<" in v else v)


def normalize_lists(values: Iterable[str]) -> list[str]:
    """Sort the distinct items of each list. Commas separate items if no other separator occurs.

    >>> normalize_lists(["h04n; g06f", "g06f**h04n"])
    ['g06f|h04n', 'g06f|h04n']
    """
    values = pack_strings(values)
    separator = LIST_SEPARATOR if LIST_SEPARATOR.search(values.text) else re.compile(",")
    return [
        "|".join(sorted({" ".join(item.split()) for item in separator.split(value)} - {""}))
        for value in transliterate(values)
    ]
