import pytest

import ratecraft as rc


@pytest.fixture
def run(tmp_path):
    """Runs a configuration whose model and data may be given as text."""

    def run(model, data, **configuration):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        files = {}
        for key, name, given in (("model", "model.kin", model), ("data", "data.csv", data)):
            files[key] = folder / name if isinstance(given, str) else given
            if isinstance(given, str):
                files[key].write_text(given)
        return rc.run(files | configuration, folder / "run")

    return run
