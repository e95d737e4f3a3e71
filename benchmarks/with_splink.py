"""Link one benchmark set with Splink, using settings chosen for that set.

python benchmarks/with_splink.py SET LINKS.csv A.csv [B.csv]
"""

import sys
from typing import Any, NamedTuple

import duckdb
import splink.comparison_library as compare
from splink import DuckDBAPI, Linker, SettingsCreator, block_on


class Configuration(NamedTuple):
    """Splink's settings for one set. A rule lists the SQL expressions that must be equal."""

    rules: list[list[str]]
    comparisons: list[Any]
    deterministic_rules: list[list[str]]  # pairs that are nearly all matches, for the prior
    recall: float  # the proportion of the matches that those find
    train_on: list[list[str]]
    threshold: float = 0.5
    tokenized_columns: tuple[str, ...] = ()  # columns to split into words
    random_pairs: float = 2e4  # for u; more take longer, and on most sets link no better


def compare_exactly(column: str) -> Any:
    """Compare for equality, with term frequencies."""
    return compare.ExactMatch(column).configure(term_frequency_adjustments=True)


def configure_course() -> Configuration:
    """The course's files never corrupt gender, age or state."""
    ends = [
        f"{end}({column}, 2)" for column in ("last_name", "suburb") for end in ("left", "right")
    ]
    rules = [["gender", "current_age", "state", key] for key in [*ends, "left(first_name, 2)"]]
    comparisons: list[Any] = [
        compare.NameComparison(f"{name}_name") for name in ("first", "middle", "last")
    ]
    others = ("birth_date", "street_address", "suburb", "phone", "email")
    comparisons += [compare.LevenshteinAtThresholds(column, [1, 2]) for column in others]
    return Configuration(
        rules, comparisons, [["first_name", "last_name", "birth_date"]], 0.5, rules[:2]
    )


def configure_bundled() -> Configuration:
    """Every attribute of linklab's generated people can be corrupted."""
    rules = [["birth_date"], ["phone"], ["email"], ["first_name", "last_name"], ["street_address"]]
    rules += [["postcode", "current_age"], ["last_name", "current_age"]]
    return configure_course()._replace(
        rules=rules, train_on=[["birth_date"], ["email"]], threshold=0.99
    )


def configure_febrl() -> Configuration:
    """The rules and comparisons of Splink's own example."""
    keys = ("soc_sec_id", "given_name", "surname", "date_of_birth", "postcode")
    comparisons = [
        compare.NameComparison("given_name"),
        compare.NameComparison("surname"),
        compare.DateOfBirthComparison(
            "date_of_birth", input_is_string=True, datetime_format="%Y%m%d"
        ),
        compare.DamerauLevenshteinAtThresholds("soc_sec_id", [1, 2]),
        compare_exactly("street_number"),
        compare_exactly("postcode"),
    ]
    deterministic = [["soc_sec_id"], ["given_name", "surname", "date_of_birth"]]
    return Configuration(
        [[key] for key in keys],
        comparisons,
        deterministic,
        0.9,
        [["date_of_birth"], ["postcode"]],
        0.1,
    )


def configure_historical() -> Configuration:
    """Ten rules, each on two or three attributes or their beginnings."""
    rules = [
        ["left(first_name, 3)", "left(surname, 4)"],
        ["surname", "dob"],
        ["first_name", "dob"],
        ["postcode_fake", "first_name"],
        ["postcode_fake", "surname"],
        ["dob", "birth_place"],
        ["left(postcode_fake, 3)", "dob"],
        ["left(postcode_fake, 3)", "first_name"],
        ["left(postcode_fake, 3)", "surname"],
        ["left(first_name, 2)", "left(surname, 2)", "left(dob, 4)"],
    ]
    comparisons = [
        compare.ForenameSurnameComparison("first_name", "surname"),
        compare.DateOfBirthComparison("dob", input_is_string=True),
        compare.PostcodeComparison("postcode_fake"),
        compare_exactly("birth_place"),
        compare_exactly("occupation"),
    ]
    deterministic = [["first_name", "surname", "dob"], ["dob", "postcode_fake"]]
    return Configuration(
        rules,
        comparisons,
        deterministic,
        0.6,
        [["first_name", "surname"], ["dob"]],
        0.95,
        random_pairs=1e6,
    )


def compare_words(column: str) -> Any:
    """Compare long text by the Dice similarity of its words."""
    left, right = f"{column}_words_l", f"{column}_words_r"
    dice = f"2 * len(list_intersect({left}, {right})) / (len({left}) + len({right}))"
    null = {"sql_condition": f"{left} IS NULL OR {right} IS NULL", "is_null_level": True}
    levels = [{"sql_condition": f"{dice} >= {cut}"} for cut in (0.85, 0.6, 0.3)]
    return compare.CustomComparison([null, *levels, {"sql_condition": "ELSE"}], column)


def configure_citations() -> Configuration:
    """Block on either end of the title."""
    rules = [["lower(left(title, 8))"], ["lower(right(title, 8))"], ["lower(left(authors, 8))"]]
    comparisons = [compare_words("title"), compare_words("authors"), compare_exactly("year")]
    return Configuration(
        rules,
        comparisons,
        [["lower(title)", "year"]],
        0.9,
        [["lower(left(title, 8))"], ["lower(left(authors, 8))"]],
        0.99,
        ("title", "authors"),
    )


def configure_products() -> Configuration:
    """Block on the brand, and compare the model number, which usually ends the name."""
    brand, model = "lower(left(name, 4))", "regexp_replace(lower(right(name, 7)), '\\W', '', 'g')"
    comparisons = [compare_words("name"), compare_words("description"), compare_exactly("price")]
    return Configuration(
        [[brand], [model]],
        comparisons,
        [[model]],
        0.3,
        [[model], [brand]],
        0.1,
        ("name", "description"),
    )


def configure_restaurants() -> Configuration:
    """Block on the phone number's digits, or the start of the name or address."""
    rules = [["right(phone, 4)"], ["left(name, 4)"], ["left(addr, 6)"]]
    comparisons = [
        compare_words("name"),
        compare_words("addr"),
        compare_words("phone"),
        compare_exactly("city"),
    ]
    return Configuration(
        rules,
        comparisons,
        [["name", "right(phone, 4)"]],
        0.7,
        rules[:2],
        0.99,
        ("name", "addr", "phone"),
    )


CONFIGURATIONS = {
    "assignment": configure_course,
    "course": configure_course,
    "bundled": configure_bundled,
    "febrl3": configure_febrl,
    "febrl4": configure_febrl,
    "historical": configure_historical,
    "dblp-acm": configure_citations,
    "abt-buy": configure_products,
    "restaurants": configure_restaurants,
}


def link_files(configuration: Configuration, output: str, files: list[str]) -> None:
    """Read, train, predict, cluster if there is one file, and write id_a,id_b."""
    database = duckdb.connect()
    api, tables = DuckDBAPI(database), []
    for name, file in zip("ab", files, strict=False):
        relation = database.read_csv(file, all_varchar=True, header=True)
        id_column = relation.columns[0]
        splits = [
            f"list_distinct(regexp_extract_all(lower({c}), '\\w+')) AS {c}_words"
            for c in configuration.tokenized_columns
        ]
        trimmed = relation.select("nullif(trim(COLUMNS(*)), '')")
        trimmed.select(", ".join(["*", *splits])).to_table(f"file_{name}")
        tables.append(api.register(f"file_{name}", dataset_display_name=name))
    settings = SettingsCreator(
        link_type="link_only" if len(files) == 2 else "dedupe_only",
        unique_id_column_name=id_column,
        blocking_rules_to_generate_predictions=[block_on(*rule) for rule in configuration.rules],
        comparisons=configuration.comparisons,
        retain_matching_columns=False,
    )
    linker = Linker(tables, settings)
    deterministic: list[Any] = [block_on(*rule) for rule in configuration.deterministic_rules]
    linker.training.estimate_probability_two_random_records_match(
        deterministic, configuration.recall
    )
    linker.training.estimate_u_using_random_sampling(max_pairs=configuration.random_pairs, seed=1)
    for rule in configuration.train_on:
        linker.training.estimate_parameters_using_expectation_maximisation(
            block_on(*rule), estimate_without_term_frequencies=True
        )
    pairs = linker.inference.predict(configuration.threshold)
    query = f"SELECT {id_column}_l AS id_a, {id_column}_r AS id_b FROM {pairs.physical_name}"
    if len(files) == 1:
        table = linker.clustering.cluster_pairwise_predictions_at_threshold(
            pairs, configuration.threshold
        )
        query = f"""SELECT a.{id_column} AS id_a, b.{id_column} AS id_b
            FROM {table.physical_name} a JOIN {table.physical_name} b USING (cluster_id)
            WHERE a.{id_column} < b.{id_column}"""
    database.sql(query).write_csv(output)


if __name__ == "__main__":
    link_files(CONFIGURATIONS[sys.argv[1]](), sys.argv[2], sys.argv[3:])
