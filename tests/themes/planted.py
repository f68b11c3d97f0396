"""Papers on 48 planted subjects, in 12 families. Two subjects have no word in common.

So only the documents show the families: each paper is on two subjects of one family.
"""

import numpy as np

FAMILIES = [
    *("astro", "bio", "chem", "drama", "econ", "farm"),
    *("geo", "hist", "law", "math", "naval", "opera"),
]
N_SUBJECTS = 4
N_WORDS = 8
COMMON = [f"common{letter}" for letter in "abcdefghij"]
RECENT = "operadd"  # The words of this subject come up in 2015, and in one paper of 1985.


def words_of(family, subject):
    stem = family + "abcd"[subject] * 2
    if (family, subject) == ("math", 0):
        return ["zero", "shot", *(stem + letter for letter in "cdefgh")]
    return [stem + letter for letter in "abcdefgh"]


def family_of(word):
    return next((own for own in FAMILIES if word.startswith(own)), "math")


def papers(n=3000, seed=0):
    """Each family has its venue, and a few papers each have one of their own."""
    random = np.random.default_rng(seed)
    for number in range(n):
        family = FAMILIES[number % len(FAMILIES)]
        year = 1985 + number // 2 if number < 30 else int(random.integers(2000, 2025))
        n_subjects = N_SUBJECTS - (family == "opera" and year < 2015)
        first, second = random.choice(n_subjects, 2, replace=False)
        if not number:
            family = "opera"
            first = 3
            second = 0
        words = [
            *random.choice(words_of(family, first), 30),
            *random.choice(words_of(family, second), 6),
            *random.choice(COMMON, 4),
        ]
        yield {
            "text": " ".join(words),
            "year": year,
            "venue": f"tiny{number}" if number % 101 == 5 else f"{family}.XY",
            "by": f"{family}{'abcd'[first]}-expert" if number % 5 else "generalist",
        }
