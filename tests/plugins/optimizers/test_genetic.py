import numpy as np
import pytest

import ratecraft as rc
from case_studies import GENE
from ratecraft.search import BatchFunction
from ratecraft_optimizers.genetic import GeneticAlgorithm


def batches(function=lambda sets: np.square(sets - 0.7).sum(axis=1), size=4, **options):
    """All that the algorithm evaluates, in the unit box."""
    seen = []
    search = rc.Search(BatchFunction(function, [(0, 1)] * size), seed=3)
    evaluate = search.evaluate
    search.evaluate = lambda points: seen.append(points.copy()) or evaluate(points)
    search.run(GeneticAlgorithm(preset="kinfer", **options).minimize)
    return np.array(seen)


def test_the_preset_has_the_manuals_defaults_and_yields_to_options():
    preset = GeneticAlgorithm(preset="kinfer")
    assert (preset.generations, preset.population, preset.crossed) == (100, 30, 22)
    assert (preset.mutation, preset.newcomers, preset.trials) == (0.1, 0.05, 1)
    assert GeneticAlgorithm(preset="kinfer", population=10).crossed is None
    assert GeneticAlgorithm(**preset.model_dump()) == preset
    for options in ({"crossed": 21}, {"crossed": 32}):
        with pytest.raises(ValueError, match="crossed"):
            GeneticAlgorithm(preset="kinfer", **options)


@pytest.mark.parametrize("offset", [-1000, 1000])
def test_parents_are_chosen_by_squared_fitness(offset):
    """Fitness is uniform, so that of a parent has the density 3x²."""
    still = {"crossed": 0, "mutation": 0, "newcomers": 0, "generations": 1, "population": 4000}
    _, children = batches(lambda sets: offset - sets[:, 0], 1, **still)
    assert children.mean() == pytest.approx(0.75, abs=0.01)


def test_two_children_share_out_their_parents_coordinates():
    first, children = batches(mutation=0, newcomers=0, generations=1)
    donors = np.argmax(children[:, None] == first, axis=1)
    assert (np.take_along_axis(first, donors, axis=0) == children).all()
    for one, other in donors[:22].reshape(11, 2, 4):
        assert set(one) == set(other) and (len(set(one)) == 1 or (one != other).all())
    assert sum(len(set(one)) == 2 for one in donors[:22]) > 14
    assert all(len(set(one)) == 1 for one in donors[22:])


def test_mutants_and_newcomers_come_at_their_rates():
    first, children = batches(population=4000, generations=1)
    new = np.sum([~np.isin(children[:, at], first[:, at]) for at in range(4)], axis=0)
    assert np.bincount(new) / 4000 == pytest.approx([0.855, 0.095, 0, 0, 0.05], abs=0.015)


def test_the_multiplier_scales_each_trials_range_around_the_best_point():
    trials = batches(trials=4, multiplier=0.5, generations=20).reshape(4, -1, 4)
    for points, share in zip(trials, (1, 0.5, 0.25, 0.125), strict=True):
        assert np.ptp(points, axis=0) == pytest.approx([share] * 4, rel=0.1)
    assert (trials[-1].min(axis=0) < 0.7).all() and (trials[-1].max(axis=0) > 0.7).all()


def test_each_trial_is_reported(tmp_path):
    fit = {"optimizer": "ga", "preset": "kinfer", "trials": 3, "multiplier": 0.5}
    study = {"model": GENE.model, "data": GENE.data, "objective": "increments"}
    result = rc.run(study | {"steps": [{"fit": fit}]}, tmp_path / "run")
    trials, problem = result.summary["fit"]["trials"], result.problem
    assert [one["range"] for one in trials] == [1, 0.5, 0.25]
    for one in trials:
        assert problem.objective([*one["parameters"].values()]) == pytest.approx(one["objective"])
    assert len(result.steps["fit"].tables["trials"].rows) == 3
    assert GENE.of(result.summary["fit"]["parameters"]) == pytest.approx(GENE.true, rel=0.01)
