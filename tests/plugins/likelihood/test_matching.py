"""Each study's data come from a closed form, so the true values must leave no residual."""

import math

import numpy as np
import pytest

import ratecraft as rc
from studies import EXAMPLES, TIMES, at, decay, plugin, table, write_study

SQUARES = "objective: least-squares\n"
RELAXING = "dA/dt = u - k*A"


@pytest.fixture
def load(tmp_path):
    return lambda settings="", **files: rc.load_problem(
        write_study(tmp_path, SQUARES + settings, **files)
    )


def assert_exact(problem, **truth):
    assert problem.objective(at(problem, **truth)) == pytest.approx(0, abs=1e-9)


def by_condition(header, **rows):
    parts = (table("", lambda t, name=name, row=row: [name, *row(t)]) for name, row in rows.items())
    return f"time,condition,{header}" + "".join(part.rstrip() for part in parts)


def notes(problem):
    return " ".join(problem.study.dataset.notes)


def test_a_measured_start_is_estimated_and_an_unmeasured_one_is_zero(load):
    problem = load()
    assert_exact(problem, k=0.3, A=10)
    assert problem.parameters[problem.parameter_names.index("A")].start == 10
    assert "starting at 0: B" in notes(problem)


def test_time_starts_at_zero_unless_configured(load):
    late = table("time,A", lambda t: [decay(t)], (20, 21, 24))
    problem = load(data=late)
    assert_exact(problem, k=0.3, A=10)
    assert problem.parameters[problem.parameter_names.index("A")].upper > 10
    assert_exact(load("start: 20", data=late), k=0.3, A=decay(20))


def test_an_exact_zero_is_a_known_start_unless_listed(load):
    data = table("time,A,B", lambda t: [decay(t), 10 - decay(t)])
    assert_exact(load(data=data), k=0.3, A=10)
    assert_exact(load("parameters: {B: [0, 1]}", data=data), k=0.3, A=10, B=0)
    assert "B" in load(data=data.replace(",0.0\n", ",-0.01\n")).parameter_names


def test_starts_are_estimated_for_each_condition(load):
    data = by_condition("A", low=lambda t: [decay(t, 2)], high=lambda t: [decay(t, 7)])
    assert_exact(load(data=data), k=0.3, A_start_low=2, A_start_high=7)
    assert_exact(load("conditions: {low: {A: 2}}", data=data), k=0.3, A_start_high=7)
    assert_exact(load("conditions: {low: {A: 2*x}, high: {A: 7*x}}", data=data), k=0.3, x=1)


def test_an_amount_and_a_concentration_are_told_apart():
    model = rc.Model(
        compartments=[{"name": "cell", "size": 4}],
        species=[{"name": "A", "compartment": "cell"}],
        parameters=[{"name": "k"}],
        reactions=[{"name": "r", "reactants": [{"species": "A"}], "rate": "k*A*cell"}],
    )
    data = rc.Dataset(
        observables=[{"name": "n", "formula": "amount(A)"}],
        measurements={"observable": [0] * 5, "time": TIMES, "value": [decay(t) for t in TIMES]},
    )
    base = {"model": model, "data": data, "objective": "least-squares"}
    assert_exact(rc.load_problem(base), k=0.3, A_start=10)
    assert_exact(rc.load_problem(base | {"initial": {"[A]": 2.5}}), k=0.3)
    assert_exact(rc.load_problem(base | {"initial": {"amount(A)": 10}}), k=0.3)
    started = model.replace(species=[model.species[0].replace(initial=10, initial_as="amount")])
    listed = rc.load_problem(base | {"model": started, "parameters": {"A": {}, "k": 0.3}})
    assert listed.nominal == pytest.approx([2.5])


def test_an_empty_cell_is_left_out(load):
    data = table("time,A,B", lambda t: ["" if t == 2 else decay(t), 10 - decay(t)])
    problem = load(data=data)
    assert len(problem.study.dataset.measurements) == 9
    assert_exact(problem, k=0.3, A=10)


def test_species_with_names_that_yaml_and_tables_misread(load):
    model = "NO -> ON : k\nNA -> Y : k"
    data = table("time,NO,ON,NA,Y", lambda t: [decay(t), 10 - decay(t)] * 2)
    settings = "initial: {NO: 1e1, ON: 0, NA: NO, Y: ON}\nparameters: {k: {bounds: [1e-8, 1]}}"
    problem = load(settings, model=model, data=data)
    assert_exact(problem, k=0.3)
    assert problem.parameters[0].lower == 1e-8


def test_a_column_that_matches_nothing_gets_the_nearest_names(load):
    with pytest.raises(rc.InputError, match=r"data\.csv: column 'glucoze'.*mean 'glucose'"):
        load(model="glucose -> : k", data="time,glucoze\n0,1\n1,0.5\n")


def test_letter_case_is_matched_only_where_one_name_fits(load):
    data = table("time,atp", lambda t: [decay(t)])
    assert_exact(load(model="ATP -> : k", data=data), k=0.3, ATP=10)
    with pytest.raises(rc.InputError, match="matches nothing"):
        load(model="ATP -> Atp : k", data=data)


def test_observables_read_rules_and_bring_new_parameters(load):
    data = table("time,twice,y", lambda t: [2 * decay(t), 6 * decay(t) - 1])
    settings = "initial: {A: 10}\nobservables: {y: s*twice + offset}"
    problem = load(settings, model="A -> : k\ntwice := 2*A", data=data)
    assert_exact(problem, k=0.3, s=3, offset=-1)
    for one, value in zip(problem.parameters, at(problem, k=0.3, s=3, offset=-1), strict=True):
        assert one.lower < value < one.upper


def test_t_is_time_and_no_new_parameter(load):
    data = table("time,y", lambda t: [decay(t) + 2 * t])
    assert_exact(load("initial: {A: 10}\nobservables: {y: A + drift*t}", data=data), k=0.3, drift=2)


def test_a_formula_cannot_use_another_column(load):
    with pytest.raises(rc.InputError, match="cannot use the column 'y'"):
        load("observables: {y: A, z: 2*y}", data="time,y,z\n1,1,2\n")


def test_noise_formulas_and_fixed_noise_levels(tmp_path):
    def likelihood(settings, **values):
        problem = rc.load_problem(write_study(tmp_path, "initial: {A: 10}\n" + settings))
        return problem.log_likelihood(at(problem, k=0.3, **values))

    def exact(sds):
        return pytest.approx(-sum(math.log(2 * math.pi * sd**2) / 2 for sd in sds), abs=1e-6)

    assert likelihood("", sigma_A=0.5) == exact([0.5] * 5)
    assert likelihood("parameters: {sigma_A: 0.5}") == exact([0.5] * 5)
    assert likelihood("parameters: {sigma_A: [0.1, 1]}", sigma_A=0.5) == exact([0.5] * 5)
    assert likelihood("observables: {A: {noise: r*A}}", r=0.1) == exact(decay(t, 1) for t in TIMES)


VALUED = "A -> B : k\nB -> : m\nk = R0*g; R0 = 3; g = 0.1; m = 2; unused = 1; A(0) = 10"


@pytest.mark.parametrize(
    ("model", "settings", "names"),
    [
        (VALUED, "", {"R0", "g", "m"}),
        (VALUED, "parameters: {g: 0.1}", {"R0", "m"}),
        (VALUED, "initial: {m: 1, B: B_at_first}", {"R0", "g", "B_at_first"}),
        (VALUED, "parameters: {g: }", {"g"}),
        (VALUED.replace("m = 2; ", ""), "", {"m"}),
        (VALUED.replace("m = 2; ", ""), "parameters: {g: [0.01, 1]}", {"g", "m"}),
        (VALUED.replace("m = 2; ", ""), "parameters: {g: [0.01, 1], m: 2}", {"g"}),
    ],
)
def test_what_is_estimated(load, model, settings, names):
    assert set(load(settings, model=model).parameter_names) == names


def test_equal_bounds_fix_a_parameter_and_the_others_keep_their_priors(tmp_path):
    settings = """parameters:
      k: {bounds: [0.3, 0.3], prior: {normal: [9, 9]}}
      A: {bounds: [1, 20], prior: {normal: [8, 2]}}
      sigma_A: 1"""
    problem = rc.load_problem(write_study(tmp_path, settings))
    assert problem.parameter_names == ["A"]
    expected = 5 * math.log(2 * math.pi) / 2 + math.log(2 * math.pi * 4) / 2 + 0.5
    assert problem.objective([10]) == pytest.approx(expected)


@pytest.mark.parametrize("size", [1e-12, 1, 1e12])
@pytest.mark.parametrize("span", [1e-6, 1e6])
def test_chosen_bounds_follow_the_scales_of_the_data(load, size, span):
    model = "dA/dt = v0 - k1*A - k2*A^2 - V*A^n/(K^n + A^n)"
    data = table("time,A", lambda t: [size * decay(t / span, 1)], [t * span for t in TIMES])
    rate = size / span
    natural = {"v0": rate, "k1": 1 / span, "k2": rate / size**2, "V": rate, "K": size, "n": 2}
    for one in load(model=model, data=data, suffix="ode").parameters:
        assert (
            one.lower
            < natural.get(one.name, size) / 4
            < natural.get(one.name, size) * 4
            < one.upper
        )


@pytest.mark.parametrize(
    ("prior", "low", "high"),
    [
        ("{uniform: [1e5, 2e5]}", 1e5, 2e5),
        ("{normal: [1e6, 1e5]}", 7e5, 1.3e6),
        ("{normal: [-9, 1], of: log10}", 1e-12, 1e-6),
    ],
)
def test_chosen_bounds_hold_the_prior(tmp_path, prior, low, high):
    problem = rc.load_problem(write_study(tmp_path, f"parameters: {{k: {{prior: {prior}}}}}"))
    assert 1e-15 < problem.parameters[0].lower <= low < high <= problem.parameters[0].upper < 1e9


def test_a_plugin_proposes_only_bounds_that_were_not_given(load):
    def propose(study, names):
        assert names == ["m"]
        return {"m": (1, 2), "k": (5, 6)}

    with plugin(ratecraft_propose_bounds=propose):
        problem = load("initial: {A: 1}\nparameters: {k: [3, 4]}", model="A -> B : k\nB -> : m")
    assert [(one.name, one.lower, one.upper) for one in problem.parameters] == [
        ("k", 3, 4),
        ("m", 1, 2),
    ]


def relaxed(time, start, level, rate=0.5):
    return level / rate + (start - level / rate) * math.exp(-rate * max(time, 0))


def test_a_column_sets_a_constant_for_each_condition(load):
    data = by_condition(
        "u,A", a=lambda t: [0.1, relaxed(t, 0, 0.1)], b=lambda t: [3, relaxed(t, 0, 3)]
    )
    files = {"model": RELAXING, "data": data, "suffix": "ode"}
    assert_exact(load(**files), k=0.5)
    with pytest.raises(rc.InputError, match="both here and by a column"):
        load("conditions: {a: {u: 1}}", **files)
    with pytest.raises(rc.InputError, match="every condition sets 'u'"):
        load("parameters: {u: [1, 2]}", **files)
    with pytest.raises(rc.InputError, match="names a constant, but varies in condition 'b'"):
        load(**files | {"data": data.replace("4,b,3", "4,b,2")})


def test_two_doses_after_one_preequilibration(load):
    data = by_condition("A", a=lambda t: [relaxed(t, 4, 6)], b=lambda t: [relaxed(t, 9, 0)])
    settings = "preequilibration: {dose: 1}\nconditions: {a: {dose: 3}, b: {dose: 0, A: A + 5}}"
    problem = load(settings, model=RELAXING + "\nu = 2*dose; A(0) = 0", data=data, suffix="ode")
    assert_exact(problem, k=0.5)


def test_steps_and_pulses_for_all_conditions_or_for_one(load):
    data = by_condition(
        "A",
        step=lambda t: [relaxed(t - 1.5, 0, 3)],
        pulse=lambda t: [relaxed(t - 2.5, 0, 10) - relaxed(t - 3, 0, 10)],
    )
    pulse = "conditions: {pulse: {inputs: {u: {pulse: {start: 2.5, duration: 0.5, value: 10}}}}}"
    settings = "inputs: {u: {step: {at: 1.5, value: dose}}}\n" + pulse
    assert_exact(load(settings, model=RELAXING, data=data, suffix="ode"), k=0.5, dose=3)


def test_a_condition_without_the_input_keeps_its_own_value(load):
    data = by_condition(
        "A",
        step=lambda t: [relaxed(t - 1, 0, 3)],
        plain=lambda t: [relaxed(t, 0, 2)],
        other=lambda t: [relaxed(t, 0, 7)],
    )
    settings = "conditions: {step: {inputs: {u: {step: {at: 1, value: 3}}}}, other: {u: 7}}"
    assert_exact(load(settings, model=RELAXING + "\nu = 2", data=data, suffix="ode"), k=0.5)


def test_a_measured_input_is_read_for_each_condition(load):
    data = by_condition("light,A", a=lambda t: [t, t * t], b=lambda t: [3 * t, 3 * t * t])
    problem = load("inputs: {u: {column: light}}", model="dA/dt = k*u", data=data, suffix="ode")
    assert_exact(problem, k=2)


PINENE = np.array([5.925849, 2.963402, 2.047284, 27.446793, 3.997950]) * 1e-5


@pytest.mark.parametrize("others", [(), ("dipentene", "alloocimene", "pyronene", "dimer")])
def test_pinene_reaches_its_published_optimum(tmp_path, others):
    overrides = {f"initial.{name}": 0 for name in others}
    fit = rc.run(EXAMPLES / "pinene/run.yaml", tmp_path, overrides=overrides).summary["fit"]
    assert fit["objective"] == pytest.approx(19.872167, abs=2e-6)
    assert list(fit["parameters"].values()) == pytest.approx(PINENE, rel=1e-3)
    assert not [finding for finding in fit["findings"] if "Plugin" in finding]


def test_jak_stat_has_its_known_chi_square():
    problem = rc.load_problem(EXAMPLES / "jak-stat/run.yaml")
    assert problem.parameter_names == ["p1", "p2", "p3", "p4", "x1", "s1", "s2"]
    assert len(problem.study.dataset.measurements) == 32
    assert [one.start for one in problem.parameters] == list(problem.nominal)
    assert problem.chi_square(problem.nominal) == pytest.approx(53.7, abs=0.05)


def test_a_time_before_the_start_names_the_table_and_the_cure(load):
    with pytest.raises(rc.InputError, match=r"data\.csv: time -2 is before .*`start: -2`"):
        load(data=table("time,A", lambda t: [decay(t)], (-2, 0, 1)))


def test_a_first_reading_of_zero_does_not_pin_a_population_to_zero(load):
    def logistic(time):
        return 1 / (1 + (1e12 - 1) * math.exp(-5 * time))

    data = table("time,x", lambda t: [round(logistic(t), 10)])
    assert_exact(load(model="dx/dt = r*x*(1 - x)", suffix="ode", data=data), r=5, x=1e-12)


def test_a_species_that_is_measured_through_a_scale_has_its_start_estimated(load):
    data = table("time,a,b", lambda t: [2 * decay(t), 2 * (10 - decay(t)) + 1])
    problem = load("observables: {a: 2*A}\n", data=table("time,a", lambda t: [2 * decay(t)]))
    assert_exact(problem, k=0.3, A=10)
    fed = load("observables: {a: 2*A, b: 2*B + 1}\ninitial: {A: 10}", data=data)
    assert_exact(fed, k=0.3)


def test_the_run_names_what_it_keeps_at_the_models_value(load):
    problem = load(model="A -> B : k\nB -> C : m\nm = 2")
    assert "kept at the model's value: m." in notes(problem)


def test_the_run_names_what_it_takes_to_be_positive(load):
    """Not what has a value or bounds, nor an offset, which may be negative."""
    model = "A -> B : k\nB -> C : m\nC -> D : n\nD -> : z\nm = 2; z = 0; A(0) = 10"
    settings = "parameters: {m: {}, n: [1, 2], z: {}}\nobservables: {A: A + offset}"
    assert "positive, unless you give bounds: z, k." in notes(load(settings, model=model))


def test_the_run_says_when_nothing_sets_conditions_apart(load):
    data = by_condition("A", low=lambda t: [decay(t, 1)], high=lambda t: [decay(t)])
    assert "share one curve: high, low" in notes(load("initial: {A: 10}", data=data))
    assert "share one curve" not in notes(load(data=data))


def test_a_dict_may_name_conditions_by_numbers(tmp_path):
    data = table("time,condition,A", lambda t: [5, decay(t, 5)])
    write_study(tmp_path, data=data)
    files = {"model": tmp_path / "model.kin", "data": tmp_path / "data.csv"}
    problem = rc.load_problem(files | {"conditions": {5: {"A": 5}}, "objective": "least-squares"})
    assert_exact(problem, k=0.3)


def test_a_parameter_with_no_value_has_the_middle_of_its_bounds_as_nominal(load):
    problem = load("parameters: {k: [1e-4, 1], A: [0, 8]}")
    assert problem.nominal == pytest.approx([1e-2, 4])


@pytest.mark.parametrize(
    ("model", "settings", "names", "words"),
    [
        ("A -> B : k", "", [], ""),
        ("A -> B : k\nX -> Y : m", "", ["m"], "No measurement responds to m"),
        ("A -> B : law(k*m*A)", "", ["k", "m"], "hardly tell k, m apart"),
        ("A -> B : k", "observables: {A: s*A}", ["A", "s"], "they fix a combination"),
    ],
)
def test_a_fit_names_the_estimates_that_the_data_do_not_fix(
    tmp_path, model, settings, names, words
):
    fit = rc.run(write_study(tmp_path, settings, model=model), tmp_path / "out").summary["fit"]
    assert sorted(fit["undetermined"]) == names
    assert words in " ".join(fit["findings"])


def test_a_start_that_a_preequilibration_erases_is_undetermined(tmp_path):
    settings = "preequilibration: {u: 1}\nconditions: {high: {u: 3}}"
    data = by_condition("A", high=lambda t: [relaxed(t, 2, 3)])
    study = write_study(tmp_path, settings, RELAXING, data, "ode")
    fit = rc.run(study, tmp_path / "out").summary["fit"]
    assert fit["undetermined"] == ["A"]
    assert fit["parameters"]["k"] == pytest.approx(0.5, rel=1e-5)


def test_an_estimate_at_a_limit_is_not_taken_for_idle(tmp_path):
    data = table("time,B", lambda t: [10 - decay(t)])
    settings = "initial: {A: 10}\nparameters: {k: {}, m: [1e-12, 1]}"
    study = write_study(tmp_path, settings, "A -> B : k\nB -> C : m", data)
    assert rc.run(study, tmp_path / "out").summary["fit"]["undetermined"] == []
