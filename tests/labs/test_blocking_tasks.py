"""The tasks in blocking.py. A test's docstring is the mistake that most often fails it."""

from linklab.grading.plugin import task
from linklab.grading.readers import read_blocks, read_candidates

KEY_HELPERS = ["linklab.indexing"]  # grouping, and searching keys; it has no Soundex, SLK or canopy


def make_records(prefix, *values):
    """make_records("a", "ann", "bob") is {"a1": ["ann"], "a2": ["bob"]}."""
    return {f"{prefix}{number}": [value] for number, value in enumerate(values, 1)}


def make_pairs(text):
    """make_pairs("a1-b1 a1-b2") is blocks that hold just these pairs. Your own keys may differ."""
    ids = [pair.split("-") for pair in text.split()]
    return tuple({n: [pair[index]] for n, pair in enumerate(ids)} for index in (0, 1))


@task("blocking.py", "phoneticBlocking", read_blocks, KEY_HELPERS)
class TestPhoneticBlocking:
    def test_basics(self, expect):
        expect(make_records("a", "martin"), [0], expected={"m635": ["a1"]})
        expect(make_records("a", "robert", "rupert"), [0], expected={"r163": ["a1", "a2"]})
        expect({"a1": ["martin", "wilson"]}, [1], expected={"w425": ["a1"]})

    def test_short_names(self, expect):
        """A short code is not padded with 0 to four characters."""
        expect(make_records("a", "brian"), [0], expected={"b650": ["a1"]})
        expect(make_records("a", "lee", "j"), [0], expected={"l000": ["a1"], "j000": ["a2"]})

    def test_long_names(self, expect):
        """A long code is not cut to four characters."""
        expect(make_records("a", "elizabeth"), [0], expected={"e421": ["a1"]})

    def test_equal_digits(self, expect):
        """Equal neighbouring digits are not merged. Drop letters, merge, and only then cut."""
        expect(make_records("a", "williams"), [0], expected={"w452": ["a1"]})
        expect(make_records("a", "mattson"), [0], expected={"m325": ["a1"]})
        expect(make_records("a", "salamanca"), [0], expected={"s452": ["a1"]})

    def test_first_letter(self, expect):
        """A digit is merged with the first letter. This Soundex never does that."""
        expect(make_records("a", "pfister"), [0], expected={"p123": ["a1"]})

    def test_empty_values(self, expect):
        """An empty value crashes, is left out or reuses the previous code. Its code is z000."""
        expect(
            make_records("a", "martin", ""),
            [0],
            expected={"m635": ["a1"], "z000": ["a2"]},
            mistakes={"an empty value reuses the previous record's code.": {"m635": ["a1", "a2"]}},
        )
        expect(make_records("a", ""), [0], expected={"z000": ["a1"]})

    def test_other_characters(self, expect):
        """A character that is not a letter is mishandled: only the first is ever kept."""
        expect(make_records("a", "o'malder"), [0], expected={"o543": ["a1"]})
        expect(make_records("a", "van boer"), [0], expected={"v516": ["a1"]})
        expect(make_records("a", "5artin"), [0], expected={"5635": ["a1"]})

    def test_several_columns(self, expect):
        """The key is not every selected column's code, joined in the order given."""
        expect({"a1": ["martin", "x", "wilson"]}, [2, 0], expected={"w425m635": ["a1"]})

    def test_record_order(self, expect):
        """Only neighbouring records share a block. Records with one key do, wherever they are."""
        rec_dict = make_records("a", "robert", "martin", "rupert")
        expect(rec_dict, [0], expected={"r163": ["a1", "a3"], "m635": ["a2"]})


def make_person(family="schmidt", given="brian", born="24/12/1967", sex="m"):
    """Return the arguments of slkBlocking for one record."""
    return {"a1": [family, given, born, sex]}, 0, 1, 2, 3


@task("blocking.py", "slkBlocking", read_blocks, KEY_HELPERS)
class TestSlkBlocking:
    def test_basics(self, expect):
        expect(
            *make_person(),
            expected={"chiri241219671": ["a1"]},
            mistakes={"letter 2 of a name is name[1], not name[2].": {"hmdia241219671": ["a1"]}},
        )
        rec_dict = {
            "a1": ["f", "15/10/1990", "maria", "walker"],
            "a2": ["f", "15/10/1990", "karen", "palmer"],
        }
        expect(rec_dict, 3, 2, 1, 0, expected={"alear151019902": ["a1", "a2"]})

    def test_short_names(self, expect):
        """A short name is not padded: write 2 for each letter that it lacks, even with one."""
        expect(*make_person(family="hall"), expected={"al2ri241219671": ["a1"]})
        expect(*make_person(family="li", given="jo"), expected={"i22o2241219671": ["a1"]})
        expect(*make_person(family="o", given="j"), expected={"22222241219671": ["a1"]})

    def test_other_characters(self, expect):
        """An apostrophe, hyphen or space is counted as a letter."""
        expect(*make_person(family="o'brien"), expected={"breri241219671": ["a1"]})
        expect(*make_person(family="de silva", given="jo-ann"), expected={"esloa241219671": ["a1"]})

    def test_missing_names(self, expect):
        """A missing family name is not 999, or a missing given name is not 99."""
        expect(*make_person(family=""), expected={"999ri241219671": ["a1"]})
        expect(*make_person(given=""), expected={"chi99241219671": ["a1"]})

    def test_short_dates(self, expect):
        """A day or month of one digit is not padded with 0."""
        expect(*make_person(born="5/1/1981"), expected={"chiri050119811": ["a1"]})

    def test_missing_dates(self, expect):
        """An empty date crashes, or is not 01011900."""
        expect(*make_person(born=""), expected={"chiri010119001": ["a1"]})

    def test_corrupt_dates(self, expect):
        """A date is turned into numbers. Keep its three parts as text, as they were typed."""
        expect(*make_person(born="23/11/1q44"), expected={"chiri23111q441": ["a1"]})

    def test_unknown_sex(self, expect):
        """A sex that is missing, or neither m nor f, is not 9."""
        expect(*make_person(sex=""), expected={"chiri241219679": ["a1"]})
        expect(*make_person(sex="x"), expected={"chiri241219679": ["a1"]})

    def test_record_order(self, expect):
        """Only neighbouring records share a block. Records with one key do, wherever they are."""
        brian, maria = (
            ["schmidt", "brian", "24/12/1967", "m"],
            ["walker", "maria", "15/10/1990", "f"],
        )
        expected = {"chiri241219671": ["a1", "a3"], "alear151019902": ["a2"]}
        expect({"a1": brian, "a2": maria, "a3": brian}, 0, 1, 2, 3, expected=expected)


@task("blocking.py", "sortedNeighbourhoodBlocking", read_candidates, KEY_HELPERS)
class TestSortedNeighbourhoodBlocking:
    def test_basics(self, expect):
        a, b = make_records("a", "cat", "eve"), make_records("b", "dan", "ann", "bob")
        too_wide = make_pairs("a1-b1 a1-b2 a1-b3 a2-b1")
        expect(
            *(a, b, [0], 2),
            expected=make_pairs("a1-b1 a1-b3 a2-b1"),
            mistakes={"keys must be fewer than `window` positions apart.": too_wide},
        )
        expect(a, b, [0], 3, expected=too_wide)

    def test_equal_keys(self, expect):
        """The window slides over records. It slides over distinct keys."""
        a, b = make_records("a", "ann", "ann", "cat"), make_records("b", "ann", "bob")
        expect(a, b, [0], 2, expected=make_pairs("a1-b1 a1-b2 a2-b1 a2-b2 a3-b2"))
        expect(a, b, [0], 1, expected=make_pairs("a1-b1 a2-b1"))

    def test_wide_window(self, expect):
        """A window that is wider than the list of keys makes no block."""
        expect(
            make_records("a", "ann"), make_records("b", "bob"), [0], 5, expected=make_pairs("a1-b1")
        )

    def test_several_columns(self, expect):
        """The key is not every selected value, joined in the order given."""
        a, b = {"a1": ["zoe", "lee"]}, {"b1": ["ann", "lee"], "b2": ["bob", "lee"]}
        expect(a, b, [1, 0], 2, expected=make_pairs("a1-b2"))


@task("blocking.py", "canopyBlocking", read_candidates, KEY_HELPERS)
class TestCanopyBlocking:
    def test_basics(self, expect):
        # ann and anna are 2/3 similar; rob and robert are 2/5.
        a, b = make_records("a", "ann", "rob"), make_records("b", "anna", "robert")
        expect(a, b, [0], 0.45, 0.6, expected=make_pairs("a1-b1"))
        expect(a, b, [0], 0.3, 0.35, expected=make_pairs("a1-b1 a2-b2"))

    def test_the_pool(self, expect):
        """The wrong keys leave the pool: only the centre does, and those `tight` similar to it."""
        # mari and maria are 3/4 similar, maria and mariana 4/6, mari and mariana 3/6.
        a, b = make_records("a", "mari", "mariana"), make_records("b", "maria")
        expect(a, b, [0], 0.6, 0.9, expected=make_pairs("a1-b1 a2-b1"))
        expect(a, b, [0], 0.6, 0.7, expected=make_pairs("a1-b1"))

    def test_ties(self, expect):
        """It uses > for >=. A key that is exactly at a threshold counts."""
        expect(
            make_records("a", "mari"),
            make_records("b", "maria"),
            [0],
            0.75,
            0.9,
            expected=make_pairs("a1-b1"),
        )
        a, b = make_records("a", "mari", "mariana"), make_records("b", "maria")
        expect(a, b, [0], 0.6, 0.75, expected=make_pairs("a1-b1"))

    def test_several_columns(self, expect):
        """The key is not every selected value, joined in the order given."""
        a, b = {"a1": ["ann", "lee"]}, {"b1": ["anna", "lee"], "b2": ["bob", "lee"]}
        expect(a, b, [1, 0], 0.6, 0.7, expected=make_pairs("a1-b1"))
