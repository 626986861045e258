from pathlib import Path

from ratecraft_lab import CrossEntropy, Flows

from ratecraft.testing import check_optimizer, check_source


def test_the_optimizer():
    check_optimizer(CrossEntropy())


def test_the_format():
    check_source(Flows(), Path(__file__).parents[1] / "pinene.flows")
