"""Fictitious companies that patents are assigned to."""

from typing import NamedTuple

from linklab.generate.names import sample_name
from linklab.generate.sampling import Categorical, SeededRandom, make_zipf

# City and state, largest first.
CITIES = {
    "US": [
        ("San Jose", "CA"), ("San Diego", "CA"), ("Austin", "TX"), ("Seattle", "WA"),
        ("Palo Alto", "CA"), ("Boston", "MA"), ("New York", "NY"), ("Houston", "TX"),
        ("Portland", "OR"), ("Chicago", "IL"), ("Cambridge", "MA"), ("Raleigh", "NC"),
        ("Rochester", "NY"), ("Boise", "ID"), ("Ann Arbor", "MI"), ("Rochester", "MN"),
    ],
    "JP": [(city, "") for city in ["Tokyo", "Osaka", "Yokohama", "Kawasaki", "Nagoya", "Kyoto"]],
    "CN": [(city, "") for city in ["Beijing", "Shenzhen", "Shanghai", "Hangzhou", "Nanjing"]],
    "DE": [(city, "") for city in ["Munich", "Stuttgart", "Berlin", "Hamburg", "Dresden"]],
}  # fmt: skip
COUNTRIES = Categorical({"US": 55, "JP": 20, "CN": 13, "DE": 12})
# The usual format comes first.
LEGAL_FORMS = {
    "US": [", Inc.", " Inc", " Incorporated", " Corporation", " LLC", ""],
    "JP": [" Co., Ltd.", " Company, Limited", " Kabushiki Kaisha", " K.K."],
    "CN": [" Co., Ltd.", " Company Limited", " Ltd"],
    "DE": [" GmbH", " AG", " GmbH & Co. KG", " Aktiengesellschaft"],
}
# Each industry's subclasses of the Cooperative Patent Classification (CPC).
INDUSTRIES = {
    "Computing": "G06F G06N G06Q G06T G06V G11C H04L G10L G16H",
    "Networks": "H04L H04W H04B H04N H04M H04J H01Q G06F Y02D",
    "Semiconductor": "H01L G11C H03K G03F H05K C23C G02F H01S G01R",
    "Medical": "A61B A61M A61F A61N A61L G16H G01N A61K",
    "Pharma": "A61K A61P C07D C07K C12N C12Q G01N C07C",
    "Motors": "B60W B60K B60L B62D F02D F16H H01M H02K Y02T",
    "Materials": "C08L C08G C09D B32B B29C B01J C22C H01M Y10T",
    "Optics": "G02B G03B G03G G02F H04N G01B B41J G01S",
}


class Employer(NamedTuple):
    """A company."""

    name: str
    country: str
    location: tuple[str, str]
    subclasses: list[str]
    staff: list[str]  # who appear as co-inventors


def sample_employer(rng: SeededRandom, country: str) -> Employer:
    """Return a company, named after its founder and its industry."""
    industry = rng.choice(list(INDUSTRIES))
    name = f"{sample_name(rng, country).last.title()} {industry}"
    names = [sample_name(rng, country) for _ in range(rng.randint(15, 60))]
    staff = [f"{name.first} {name.last}".title() for name in names]
    location = make_zipf(CITIES[country], offset=2).sample(rng)
    return Employer(name, country, location, INDUSTRIES[industry].split(), staff)
