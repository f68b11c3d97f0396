"""Fields are read as a statistician would read them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psartm import InputError, PsartmWarning

MONTHS = ["2020-11", "2020-12", "2021-01"]
DAYS = ["2020-11-25", "2020-12-03", "2021-01-14"]


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (["10", 9, 9.0, "9.0", 11], ["9", "10", "11"]),
        (["010", "9", "11"], ["9", "010", "11"]),
        ([True, False], ["false", "true"]),
        ([["b", "a", "a"], "b"], ["a", "b"]),
        (["2024-01-30T10:00:00Z", "2024-01-31 09:00"], ["2024-01-30", "2024-01-31"]),
        (["2024-01-05", "2024-01-06", "2026-03-01"], ["2024-01", "2026-03"]),
        (["2023", "2024-03-05", "2024-04"], ["2023", "2024"]),
        (["2,5", "10", "0,25"], ["0,25", "2,5", "10"]),
        ([2020.5, 2020.75, 2021.25], ["2020.5", "2020.75", "2021.25"]),
        ([43004, 44101, 45202], ["43004", "44101", "45202"]),
        (["5+", 10, 2, 1], ["1", "2", "5+", "10"]),
    ],
)
def test_the_values_decide_the_kind_of_a_field(pets, values, names):
    assert pets.levels(values) == names


@pytest.mark.parametrize(
    "order",
    [
        ["under 5", "5-9", "10-14", "18-24", "100+"],
        ["<$9,000", "$9,000 to $19,999", "$20,000 to $99,999", "over $100,000"],
        ["(-inf, -10]", "(-10, -2.5]", "(-2.5, 0]", "(0, 5]", "(10, inf]"],
        ["wave 1", "Wave 2", "wave 10"],
        ["Jan", "Feb", "April", "December"],
        ["Monday", "Tuesday", "Friday"],
    ],
)
def test_levels_are_in_their_natural_order(pets, order):
    assert pets.levels(sorted(order)) == pets.levels(order[::-1]) == order


def test_ordered_categories_keep_their_order_and_have_a_slope(pets):
    order = ["low", "medium", "high"]
    fields = pd.DataFrame({"level": pd.Categorical(order[::-1] * 20, order, ordered=True)})
    shares = [0.6, 0.4, 0.2] * 20

    assert pets.effects("level", shares, fields)["level"].tolist() == order
    slope = pets.effects("level", shares, fields, slopes=True)["slope"][0]
    assert slope == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize(
    ("name", "values", "dates"),
    [
        ("x", [202011, 202012, 202101], MONTHS),
        ("x", ["2020/11", "2020/12", "2021/1"], MONTHS),
        ("x", ["Nov 2020", "December 2020", "Jan 2021"], MONTHS),
        ("x", ["Nov-2020", "Dec-2020", "Jan-2021"], MONTHS),
        ("x", ["25/11/2020", "03/12/2020", "14/01/2021"], DAYS),
        ("x", ["11/25/20", "12/3/20", "1/14/21"], DAYS),
        ("x", ["25.11.2020", "3.12.2020", "14.1.2021"], DAYS),
        ("x", ["25 Nov 2020", "Dec 3, 2020", "Thu, 14 Jan 2021 10:00:00 +0100"], DAYS),
        ("x", [20201125, 20201203, 20210114], DAYS),
        ("x", [1606305600, 1606996800, 1610625600], DAYS),
        ("x", [1606305600000, 1606996800000, 1610625600000], DAYS),
        ("sentDate", [44160, 44168, 44210], DAYS),
    ],
)
def test_every_spelling_of_a_date_gives_the_same_result(pets, name, values, dates):
    shares = [0.2, 0.5, 0.9] * 5

    for slopes in False, True:
        spelled = pets.effects(name, shares, {name: values * 5}, slopes=slopes)
        assert spelled.equals(pets.effects(name, shares, {name: dates * 5}, slopes=slopes))


def test_ambiguous_dates_are_a_question_that_an_option_answers(pets):
    days = ["01/02/2020", "03/04/2021"]
    years = ["3/25/68", "4/25/45"]

    with pytest.raises(InputError, match=r"2020-01-02 or 2020-02-01.*--date-format"):
        pets.levels(days)
    with pytest.raises(InputError, match="--earliest-year"):
        pets.levels(years)
    assert pets.levels(days, date_format="%d/%m/%Y") == ["2020-02", "2021-04"]
    assert pets.levels(days, categorical="x") == days
    assert pets.levels(years, earliest_year=1900) == ["1945", "1968"]


def test_a_stray_among_years_is_named_and_left_out(pets):
    years = [2019, 2020, 2021] * 10

    with pytest.warns(PsartmWarning, match=r"1 of 31 .* not dates: 'n\.d\.'"):
        found = pets.effects("y", [0, 0.5, 1] * 10 + [0], {"y": [*years, "n.d."]}, slopes=True)

    assert found["slope"][0] == pytest.approx(0.5, abs=0.005)
    with pytest.raises(InputError, match="'y' holds 'ACL'"):
        pets.effects("y", [0, 1, 0], {"y": [1, "ACL", 2]}, slopes=True)


def test_a_rare_flag_and_thin_codes_stay_levels(pets):
    assert pets.levels([0] * 188 + [1] * 12) == ["0", "1"]
    assert pets.levels([*range(1, 51)] * 4) == list(map(str, range(1, 51)))
    assert pets.levels([2020] * 188 + [2021] * 12) == ["2020", "2021"]


def test_thin_periods_are_pooled_and_full_ones_stand_alone(pets):
    sizes = {1952: 4, 1961: 3, 1970: 5, 1980: 1, 2020: 30, 2021: 10, 2022: 40, 2024: 2}
    years = np.repeat(list(sizes), list(sizes.values()))

    found = pets.effects("x", np.ones(len(years)), {"x": years}, min_documents=10)

    assert found["level"].tolist() == ["1952 to 1980", "2020", "2021", "2022 to 2024"]
    assert found["documents"].tolist() == [13, 30, 10, 42]


def test_many_numbers_become_ranges_and_rare_categories_one_level(pets):
    ranges = pets.levels([n / 4 for n in range(400)])
    with pytest.warns(PsartmWarning, match="pooled"):
        categories = pets.levels([f"c{n}" for n in [*range(600), *range(100, 600)]])

    assert (ranges[0], len(ranges)) == ("0 to 4.75", 20)
    assert (categories[0], categories[-1], len(categories)) == ("c100", "(other)", 501)


@pytest.mark.parametrize(
    ("n_states", "code"),
    [
        (30, lambda n: n + 1),
        (30, lambda n: float(n)),
        (30, lambda n: 2001 + n),  # These look like years,
        (30, lambda n: 43001 + 7 * n),  # and these like a spreadsheet's days.
        (30, lambda n: f"{n:02}"),
        (30, lambda n: n or "DC"),
        (800, lambda n: 1001 + 2 * n),
        (800, "county {}".format),
    ],
)
def test_a_confounder_given_as_codes_is_held_equal(pets, n_states, code):
    """Every other state talks of pets, and has four members of party B for one of A."""
    states = np.repeat(np.arange(n_states), 5)
    is_b = (np.arange(len(states)) % 5 > 0) == (states % 2 == 1)
    fields = {"party": np.where(is_b, "B", "A"), "state": list(map(code, states.tolist()))}

    plain = pets.effects("party", states % 2, fields)
    held = pets.effects("party", states % 2, fields, controls="state")

    assert plain["share"].tolist() == pytest.approx([0.2, 0.8], abs=0.005)
    assert held["share"].tolist() == pytest.approx([0.5, 0.5], abs=0.005)


def test_a_quantity_is_a_curve_and_may_be_declared_one(pets):
    random = np.random.default_rng(0)
    is_b = np.arange(400) % 2
    incomes = random.uniform(0, 60, 400) + 40 * is_b
    ages = 2 * (incomes // 5) + is_b  # No age is in both parties.
    fields = {"party": is_b, "income": incomes, "age": ages}

    def shares(**options):
        return pets.effects("party", incomes / 100, fields, 100, **options)["share"].tolist()

    assert shares() == pytest.approx([0.3, 0.7], abs=0.03)
    assert shares(controls="income") == pytest.approx([0.5, 0.5], abs=0.02)
    assert shares(controls="age", continuous="age") == pytest.approx([0.5, 0.5], abs=0.04)
    with pytest.raises(InputError, match=r"told apart from age \(\d+ categories\).*--continuous"):
        shares(controls="age")


CELLS = st.sampled_from(
    [
        *[None, "", "a", "B", "n.d.", "5-9", "<5", "inf", "-inf", "1e400", "007", "1,5", "1,234"],
        *[0, 1, 2, 2.5, -3, 2020, 2021, 202011, 45376, 1606305600, 10**30, True],
        *["2020-11", "2020-11-25", "25/11/2020", "1/2/2020", "May", "٣", "²"],
        *[["a", "B"], [1, 2], [2020, "n.d."], {"a": 1}],
    ]
)
COLUMNS = st.lists(CELLS, min_size=1, max_size=4).flatmap(
    lambda cells: st.lists(st.sampled_from(cells), min_size=24, max_size=24)
)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "controls": st.sampled_from([["y"], ["y", "z"]]),
        "cluster": st.just("z"),
        "slopes": st.just(True),
        "continuous": st.sampled_from(["x", "y"]),
    },
)


@pytest.mark.filterwarnings("ignore::psartm.PsartmWarning")
@settings(max_examples=150)
@given(st.fixed_dictionaries({"x": COLUMNS, "y": COLUMNS, "z": COLUMNS}), OPTIONS)
def test_any_fields_give_an_answer_or_a_refusal(pets, fields, options):
    try:
        found = pets.effects("x", np.linspace(0, 1, 24), fields, **options)
    except InputError:
        return

    value = found["slope" if "slopes" in options else "share"]
    assert ((found["low"] <= value) & (value <= found["high"])).all()
