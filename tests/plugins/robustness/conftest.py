import itertools

import pytest

import ratecraft as rc


@pytest.fixture
def run_step(tmp_path):
    """Runs one step on a model's text, and returns its result."""
    count = itertools.count()

    def run(model, parameters, step="robustness", around=None, **options):
        given = {"model": model, "parameters": parameters, "steps": [{step: options}], "workers": 1}
        return rc.run(given | (around or {}), tmp_path / str(next(count))).steps[step]

    return run
