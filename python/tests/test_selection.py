"""A phase, some steps or a range, selected as on the command line."""

import pytest

import rocpd

from conftest import SAMPLE


@pytest.mark.filterwarnings("ignore:only the work in:rocpd.Notice")
def test_steps_keep_their_numbers_and_their_kernels(sample):
    for steps in range(3, 8), "3-7":
        part = sample.select(steps=steps)
        assert part.table("iterations")["iteration"].to_pylist() == [3, 4, 5, 6, 7]
        assert part.count("kernels") == 5 * 7
    assert rocpd.open(SAMPLE, phase="loop", steps=4).count("kernels") == 7
    assert sample.select(range="step").count("kernels") == sample.count("kernels")


def test_what_is_not_there_is_an_error(sample):
    with pytest.raises(rocpd.Error, match="its phases"):
        sample.select(phase="decode")
    with pytest.raises(rocpd.Error, match="no marker range"):
        sample.overviews(step="stop")
    with pytest.raises(ValueError, match="follow each other"):
        sample.select(steps=range(0, 8, 2))
