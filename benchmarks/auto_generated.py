"""Generated text for training the token model: two descriptions of each entity.

Real sets have few families of near-identical products.
"""

from collections.abc import Callable, Iterator
from random import Random

ENTITY_COUNT = 900
VARIANT_WORDS = ["black", "silver", "white", "red", "blue", "small", "large", "deluxe", "mini"]

type Descriptions = Iterator[list[dict[str, str]]]


def make_word_sampler(random: Random, size: int) -> Callable[[int], list[str]]:
    """Return a function that draws words with Zipf's frequencies."""
    syllables = [c + v for c in [*"bcdfghklmnprstvw", "st", "ch", "tr"] for v in "aeiou"]
    words = ["".join(random.choices(syllables, k=random.randint(2, 4))) for _ in range(size)]
    weights = [1 / (rank + 5) for rank in range(size)]
    return lambda count: random.choices(words, weights, k=count)


def corrupt_words(words: list[str], rate: float, random: Random) -> str:
    """Omit, abbreviate or mistype each word but the first with this probability."""
    result = words[:1]
    for word in words[1:]:
        index = random.randrange(len(word))
        errors = ["", word[:3], word[:index] + word[index + 1 :]]
        result.append(random.choice(errors) if random.random() < rate else word)
    return " ".join(filter(None, result))


def generate_products(random: Random) -> Descriptions:
    """Yield products in families, whose members differ in a word and in a part of the code."""
    draw_brands, draw_words = make_word_sampler(random, 40), make_word_sampler(random, 800)
    for _ in range(ENTITY_COUNT // 2):
        words = draw_brands(1) + draw_words(random.randint(2, 6))
        prefix, number = draw_words(1)[0][:2], random.randint(100, 9000)
        has_suffix = random.random() < 0.5
        for n, variant in enumerate(random.sample(VARIANT_WORDS, random.randint(1, 3))):
            code = f"{prefix}{number}{'bsw'[n]}" if has_suffix else f"{prefix}{number + n}"
            first = [corrupt_words(words, 0.1, random), variant, code]
            second = [corrupt_words(words, 0.35, random), code, variant][: random.choice([2, 3, 3])]
            yield [{"title": " ".join(each)} for each in (first, second)]


GENERATORS = {"generated-products": generate_products}
