"""The tasks in comparison.py. A test's docstring is the mistake that most often fails it."""

from linklab.grading.plugin import task
from linklab.grading.readers import read_number


def stub_jaccard(value):
    """If your Dice calls your Jaccard, it is given this right answer: one mistake costs once."""
    return {"jaccard_comp": value}


class EveryComparator:
    make_stubs = staticmethod(lambda value: {})

    def test_empty_values(self, expect):
        """An empty value does not give 0. It does, even when both are empty."""
        expect("", "mira", expected=0, stubs=self.make_stubs(0.0))
        expect("mira", "", expected=0, stubs=self.make_stubs(0.0))
        expect("", "", expected=0, stubs=self.make_stubs(0.0))

    def test_equal_values(self, expect):
        """Equal values do not give 1. They do, however short."""
        expect("mira", "mira", expected=1, stubs=self.make_stubs(1.0))
        expect("k", "k", expected=1, stubs=self.make_stubs(1.0))


@task("comparison.py", "jaccard_comp", read_number)
class TestJaccard(EveryComparator):
    def test_basics(self, expect):
        mistakes = {
            "this is Dice, or the last character is taken for a q-gram.": 2 / 8,
            "the last q-gram is left out, or the values are padded.": 1 / 5,
        }
        expect("crate", "trace", expected=1 / 7, mistakes=mistakes)
        expect("michelle", "michael", expected=4 / 9)

    def test_repeated_qgrams(self, expect):
        """A repeated q-gram is counted twice. Use sets."""
        expect("barbara", "barb", expected=3 / 4)

    def test_no_qgrams(self, expect):
        """It divides by zero when a value is too short to have a q-gram."""
        expect("k", "m", expected=0)
        expect("k", "kim", expected=0)


@task("comparison.py", "dice_comp", read_number)
class TestDice(EveryComparator):
    make_stubs = staticmethod(stub_jaccard)

    def test_basics(self, expect):
        mistakes = {"this is Jaccard.": 1 / 7, "the factor 2 is missing.": 1 / 8}
        expect("crate", "trace", expected=2 / 8, mistakes=mistakes, stubs=stub_jaccard(1 / 7))
        expect("michelle", "michael", expected=8 / 13, stubs=stub_jaccard(4 / 9))

    def test_repeated_qgrams(self, expect):
        """A repeated q-gram is counted twice. Use sets, and their sizes."""
        expect("barbara", "barb", expected=6 / 7, stubs=stub_jaccard(3 / 4))

    def test_no_qgrams(self, expect):
        """It divides by zero when a value is too short to have a q-gram."""
        expect("k", "m", expected=0, stubs=stub_jaccard(0.0))
        expect("k", "kim", expected=0, stubs=stub_jaccard(0.0))


@task("comparison.py", "jaro_winkler_comp", read_number)
class TestJaroWinkler(EveryComparator):
    def test_basics(self, expect):
        mistakes = {"this is plain Jaro, with nothing added for the prefix.": 0.79048}
        expect("jones", "johnson", expected=0.83238, mistakes=mistakes)
        expect("quentin", "quetin", expected=0.90833)

    def test_one_begins_the_other(self, expect):
        """The prefix is one short, or runs off the end, when one value begins the other."""
        expect("ann", "anna", expected=0.94167)
        expect("anna", "ann", expected=0.94167)

    def test_long_prefix(self, expect):
        """The prefix is not capped at four."""
        expect("shackleford", "shackelford", expected=0.98182)

    def test_broken_prefix(self, expect):
        """The prefix goes on past the first difference."""
        expect("crate", "trace", expected=0.73333)

    def test_low_similarity(self, expect):
        """The prefix counts only when Jaro is high. Here it always counts."""
        expect("mira", "milton", expected=0.68889)


@task("comparison.py", "bag_dist_sim_comp", read_number)
class TestBagDistance(EveryComparator):
    def test_basics(self, expect):
        mistakes = {"this is the distance, not the similarity.": 1, "this is 1 - similarity.": 0.2}
        expect("smith", "smyth", expected=4 / 5, mistakes=mistakes)
        expect("crate", "trace", expected=1)

    def test_different_lengths(self, expect):
        """It does not take the greater of the two differences, over the longer length."""
        expect("mira", "milton", expected=2 / 6)
        expect("milton", "mira", expected=2 / 6)

    def test_repeated_characters(self, expect):
        """It uses sets. A bag counts each character as often as it occurs."""
        expect("anna", "anan", expected=1)
        expect("anna", "nann", expected=3 / 4)


@task("comparison.py", "edit_dist_sim_comp", read_number)
class TestEditDistance(EveryComparator):
    def test_basics(self, expect):
        mistakes = {"this is the distance, not the similarity.": 1, "a substitution costs 2.": 0.6}
        expect("smith", "smyth", expected=4 / 5, mistakes=mistakes)
        expect("peter", "petra", expected=3 / 5)
        mistakes = {"it compares position by position, with no insertions or deletions.": 2 / 7}
        expect("marlene", "malenes", expected=5 / 7, mistakes=mistakes)

    def test_different_lengths(self, expect):
        """It does not divide by the longer length, or mixes up the two lengths."""
        expect("quentin", "quetin", expected=6 / 7)
        expect("jones", "johnson", expected=3 / 7)

    def test_different_beginnings(self, expect):
        """The table's first row and column are not 0, 1, 2, ..."""
        expect("ellen", "helle", expected=3 / 5)
        expect("helle", "ellen", expected=3 / 5)

    def test_swapped_characters(self, expect):
        """A swap of neighbours counts as one edit. It is two."""
        expect("brian", "brain", expected=3 / 5)
