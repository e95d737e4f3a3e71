"""Vectorized comparators: choose one in a comparison list where speed matters.

exact, jaccard, dice, bag and edit give the numbers of their lab equivalents with Q = 2.
jaro_winkler is RapidFuzz's, a different measure from the course's: it rounds half
transpositions down, and adds the prefix bonus only above 0.7.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from linklab import dates
from linklab.core.schema import Field
from linklab.preprocessing import text as _text
from linklab.similarity import semantic, tokens
from linklab.similarity.semantic import PartialMeasure
from linklab.similarity.vectorized import OverlapMeasure, RapidFuzzMeasure, VectorizedComparator

# Strings

exact = VectorizedComparator("fast.exact", lambda values: None)
edit = VectorizedComparator("fast.edit", partial(RapidFuzzMeasure, "Levenshtein"))
damerau = VectorizedComparator("fast.damerau", partial(RapidFuzzMeasure, "OSA"))
jaro_winkler = VectorizedComparator("fast.jaro_winkler", partial(RapidFuzzMeasure, "JaroWinkler"))
jaccard = VectorizedComparator(
    "fast.jaccard",
    lambda values: OverlapMeasure(tokens.tokenize_bigrams(values), lambda both, a, b: a + b - both),
)
dice = VectorizedComparator(
    "fast.dice",
    lambda values: OverlapMeasure(tokens.tokenize_bigrams(values), lambda _, a, b: (a + b) / 2),
)
bag = VectorizedComparator(
    "fast.bag",
    lambda values: OverlapMeasure(
        tokens.tokenize_letters(values), lambda _, a, b: np.maximum(a, b)
    ),
)
tfidf = VectorizedComparator(
    "fast.tfidf",  # rounding can take a cosine just past 1
    lambda values: OverlapMeasure(
        tokens.compute_tfidf(values, 3), lambda c, a, b: np.maximum(c, 1)
    ),
    needs_whole_column=True,
)
text = replace(tfidf, name="fast.text", normalize=_text.normalize_texts)
present = VectorizedComparator("fast.present", semantic.PresenceMeasure)  # 1 unless one is missing

# Semantic types: each has one normalizer and one measure

name = VectorizedComparator("fast.name", semantic.NameMeasure, _text.normalize_names)
given_name = replace(name, name="fast.given_name", bind=semantic.GivenNameMeasure)
full_name = replace(name, name="fast.full_name", bind=semantic.FullNameMeasure)
organisation = VectorizedComparator(
    "fast.organisation",
    partial(PartialMeasure, semantic.is_organisation_part),
    _text.normalize_organisations,
)
address = VectorizedComparator(
    "fast.address", partial(PartialMeasure, semantic.is_address_part), _text.normalize_addresses
)
phone = VectorizedComparator(
    "fast.phone", partial(PartialMeasure, semantic.is_phone_part), _text.normalize_phones
)
code = VectorizedComparator(
    "fast.code", partial(PartialMeasure, semantic.is_code_part), _text.normalize_codes
)
email = VectorizedComparator("fast.email", semantic.EmailMeasure, _text.normalize_emails)
date = VectorizedComparator("fast.date", semantic.DateMeasure, dates.standardise)
date_distance = replace(date, name="fast.date_distance", bind=semantic.DateDistanceMeasure)
amount = VectorizedComparator("fast.amount", semantic.AmountMeasure)
coordinates = VectorizedComparator("fast.coordinates", semantic.CoordinatesMeasure)
items = VectorizedComparator(
    "fast.items",
    lambda values: OverlapMeasure(tokens.tokenize_items(values), lambda _, a, b: np.sqrt(a * b)),
    _text.normalize_lists,
)

BY_SEMANTIC_TYPE = {
    "given_name": given_name,
    "middle_name": given_name,
    "surname": name,
    "full_name": full_name,
    "organisation": organisation,
    "address": address,
    "phone": phone,
    "email": email,
    "date": date_distance,
    "amount": amount,
    "coordinates": coordinates,
    "list": items,
}
BY_DATA_TYPE = {"name": name, "date": date, "code": code, "category": damerau, "text": jaccard}


def get_comparator(field: Field) -> VectorizedComparator:
    """Return the comparator for a field's semantic type, or else for its data type."""
    return BY_SEMANTIC_TYPE.get(field.semantic_type) or BY_DATA_TYPE.get(field.data_type, damerau)
