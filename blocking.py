"""Step 2, blocking: group the records, so that only those in the same block are compared.

rec_dict       {rec_id: [value, ...]}
blk_attr_list  the numbers of the columns that make the blocking key
block_dict     {key: [rec_id, ...]}

A blocker that needs both files at once returns (blockA_dict, blockB_dict). To deduplicate,
give it the same rec_dict twice.
"""

from collections.abc import Sequence
from itertools import groupby

from linklab import lab
from linklab.lab import BlockDict, Bools, RecDict, UserError

SOUNDEX_DIGITS = dict(zip("bfpvcgjkqsxzdtlmnr", "111122222222334556", strict=True))
SEX_CODES = {"m": "1", "male": "1", "1": "1", "f": "2", "female": "2", "2": "2"}


def noBlocking(rec_dict: RecDict) -> BlockDict:
    """Put every record in one block.

    >>> noBlocking({"a1": ["mira"], "a2": ["oren"]})
    {'all_rec': ['a1', 'a2']}
    """
    return {"all_rec": list(rec_dict)}


def simpleBlocking(rec_dict: RecDict, blk_attr_list: Sequence[int]) -> BlockDict:
    """Block on the selected values, joined end to end.

    >>> simpleBlocking({"a1": ["lee", "f"], "a2": ["lee", "m"], "a3": ["lee", "f"]}, [0, 1])
    {'leef': ['a1', 'a3'], 'leem': ['a2']}
    """
    return lab.group_by_values(rec_dict, blk_attr_list)


def phoneticBlocking(rec_dict: RecDict, blk_attr_list: Sequence[int]) -> BlockDict:
    """Block on the Soundex codes of the selected values, joined end to end.

    Soundex, in lower case: keep the first character. From the rest keep only bfpv=1,
    cgjkqsxz=2, dt=3, l=4, mn=5, r=6, and then merge equal neighbouring digits.
    Pad with 0, or cut, to four characters. An empty value gives z000.

    >>> phoneticBlocking({"a1": ["smith"], "a2": ["smyth"], "a3": ["samuels"], "a4": [""]}, [0])
    {'s530': ['a1', 'a2'], 's542': ['a3'], 'z000': ['a4']}
    """
    # SOLUTION phoneticBlocking
    return lab.group_by_values(rec_dict, blk_attr_list, soundex)  # one call for each name


def soundex(name: str) -> str:
    """Return the Soundex code of one value, for phoneticBlocking.

    >>> soundex("Williams"), soundex("Lee")
    ('w452', 'l000')
    """
    # SOLUTION phoneticBlocking
    name = lab.strip_accents(name.lower())
    if not name:
        return "z000"
    digits = [SOUNDEX_DIGITS[letter] for letter in name[1:] if letter in SOUNDEX_DIGITS]
    merged = "".join(digit for digit, _ in groupby(digits))
    return (name[0] + merged + "000")[:4]


def slkBlocking(
    rec_dict: RecDict,
    fam_name_attr_ind: int,
    giv_name_attr_ind: int,
    dob_attr_ind: int,
    gender_attr_ind: int,
) -> BlockDict:
    """Block on the statistical linkage key SLK-581, in lower case.

    family-name letters 2, 3, 5 + given-name letters 2, 3 + DDMMYYYY + sex (m 1, f 2, else 9)

    Skip what is not a letter, and write 2 for a letter that a name is too short to have.
    Missing values are 999, 99 and 01011900. A corrupt date in three parts is padded and kept.

    >>> slkBlocking({"a1": ["nguyen", "oren", "17/3/1985", "m"]}, 0, 1, 2, 3)
    {'guere170319851': ['a1']}
    """
    # SOLUTION slkBlocking
    born = lab.get_column(rec_dict, dob_attr_ind)
    standard = dict(zip(born, lab.dates.standardise(born), strict=True))  # as d/m/yyyy
    return lab.group_by_values(
        rec_dict,
        [fam_name_attr_ind, giv_name_attr_ind, dob_attr_ind, gender_attr_ind],
        lambda family: (letters := pad_letters(family))[1:3] + letters[4],
        lambda given: pad_letters(given)[1:3],
        lambda date: pad_date(standard[date]),
        lambda gender: SEX_CODES.get(gender.lower(), "9"),
    )


def pad_letters(name: str) -> str:
    """Return a name's letters, padded to at least five, for slkBlocking.

    >>> pad_letters("O'Neil"), pad_letters("Li"), pad_letters("")
    ('oneil', 'li222', '99999')
    """
    # SOLUTION slkBlocking
    name = lab.strip_accents(name.lower())
    letters = name if name.isalpha() else "".join(filter(str.isalpha, name))
    return letters.ljust(5, "2") if letters else "99999"


def pad_date(date: str) -> str:
    """Return d/m/yyyy as DDMMYYYY, for slkBlocking.

    >>> pad_date("17/3/1985"), pad_date("")
    ('17031985', '01011900')
    """
    # SOLUTION slkBlocking
    day, month, year = date.split("/") if date.count("/") == 2 else ("1", "1", "1900")
    return day.zfill(2) + month.zfill(2) + year.zfill(4)


def sortedNeighbourhoodBlocking(
    recA_dict: RecDict, recB_dict: RecDict, blk_attr_list: Sequence[int], window: int = 3
) -> tuple[BlockDict, BlockDict]:
    """Sort the distinct keys of both files, and pair the records that one window can cover.

    A key is as in simpleBlocking. Two records share a block when their keys are fewer than
    `window` positions apart, so a window of 1 pairs only equal keys.

    >>> recA_dict, recB_dict = {"a1": ["ann"]}, {"b1": ["anna"], "b2": ["bob"]}
    >>> sortedNeighbourhoodBlocking(recA_dict, recB_dict, [0], window=2)
    ({'ann': ['a1']}, {'ann': ['b1']})
    """
    # SOLUTION sortedNeighbourhoodBlocking
    by_keyA = simpleBlocking(recA_dict, blk_attr_list)
    by_keyB = simpleBlocking(recB_dict, blk_attr_list)
    keys, positions = lab.sort_keys(by_keyA, by_keyB)  # an array: the position of each key of A
    lab.check_window(window, keys, by_keyA, by_keyB)
    reach = min(window - 1, len(keys))
    starts, stops = positions - reach, positions + reach + 1
    # Each key of A gets one block of B's records: those whose keys are in keys[start:stop].
    return by_keyA, lab.merge_ranges(by_keyB, keys, positions, starts, stops)


@lab.pause_garbage_collection()
def canopyBlocking(
    recA_dict: RecDict,
    recB_dict: RecDict,
    blk_attr_list: Sequence[int],
    loose: float = 0.5,
    tight: float = 0.8,
) -> tuple[BlockDict, BlockDict]:
    """Gather overlapping blocks of similar keys, by the Jaccard similarity of their bigrams.

    A key is as in simpleBlocking, and all start in a pool. The first key of the pool in sorted
    order is a centre. Its block is itself and the pool's keys at least `loose` similar to it.
    It leaves the pool, with those at least `tight` similar. Repeat until the pool is empty.

    >>> canopyBlocking({"a1": ["ann"]}, {"b1": ["anna"], "b2": ["bob"]}, [0], 0.5, 0.6)
    ({'ann': ['a1'], 'bob': []}, {'ann': ['b1'], 'bob': ['b2']})
    """
    # SOLUTION canopyBlocking
    lab.check_fraction(tight, "tight threshold")
    if not 0 < loose <= tight:
        raise UserError(f"The loose threshold must be above 0 and at most {tight}, not {loose}.")
    by_keyA = simpleBlocking(recA_dict, blk_attr_list)
    by_keyB = simpleBlocking(recB_dict, blk_attr_list)
    index = lab.KeyIndex(lab.sort_keys(by_keyA, by_keyB)[0])
    pool, canopies = set(index.keys), {}
    for centre in index.keys:  # in sorted order
        if centre in pool:
            similar = index.similar(centre, loose, first=centre)  # earlier keys have left the pool
            canopies[centre] = [key for key, _ in similar if key in pool]
            pool -= {key for key, sim in similar if sim >= tight}
    return lab.merge_blocks(by_keyA, canopies), lab.merge_blocks(by_keyB, canopies)


def sharedKeyBlocking(
    recA_dict: RecDict,
    recB_dict: RecDict,
    blk_attr_list: Sequence[int],
    *,
    jobs: int | None = None,
    queries: Bools | None = None,
) -> tuple[BlockDict, BlockDict]:
    """Pair each record with the few that share most rare keys with it. Each pair is a block.

    Keys are the beginnings and ends of the selected values, a few at a time.
    An update gives `queries`, a mask of the only records whose pairs it needs.
    """
    return lab.find_shared_key_pairs(recA_dict, recB_dict, blk_attr_list, jobs, queries)


def nearestTextBlocking(
    recA_dict: RecDict, recB_dict: RecDict, blk_attr_list: Sequence[int]
) -> tuple[BlockDict, BlockDict]:
    """Pair each record with the few whose text is nearest by TF-IDF. Each pair is a block."""
    return lab.find_nearest_pairs(recA_dict, recB_dict, blk_attr_list)


def hybridBlocking(
    recA_dict: RecDict,
    recB_dict: RecDict,
    blk_attr_list: Sequence[int],
    *,
    jobs: int | None = None,
    queries: Bools | None = None,
) -> tuple[BlockDict, BlockDict]:
    """Join shared keys on all the columns with nearest neighbours on those of free text."""
    return lab.find_hybrid_pairs(recA_dict, recB_dict, blk_attr_list, jobs, queries)


def unionBlocking(*block_dicts: BlockDict) -> BlockDict:
    """Join several passes over one file. A pair that two passes find is still compared once.

    >>> unionBlocking({"s530": ["a1", "a2"]}, {"2600": ["a2", "a3"]})
    {(0, 's530'): ['a1', 'a2'], (1, '2600'): ['a2', 'a3']}
    """
    return block_dicts[0] if len(block_dicts) == 1 else lab.join_passes(block_dicts)


def printBlockStatistics(blockA_dict: BlockDict, blockB_dict: BlockDict) -> None:
    """Print the number and sizes of the blocks, and how many pairs they hold.

    >>> printBlockStatistics({"lee": ["a1", "a2"], "": ["a3"]}, {"lee": ["b1"], "": ["b2", "b3"]})
    A: 2 blocks of 1 to 2 records, mean 1.50
    B: 2 blocks of 1 to 2 records, mean 1.50
    4 pairs in blocks. Largest: 'lee' (2 pairs), '' (2 pairs)
    The empty key '' holds 2 pairs, 50.0% of them.
    """
    print("\n".join(lab.describe_blocks(blockA_dict, blockB_dict, blockA_dict is blockB_dict)))
