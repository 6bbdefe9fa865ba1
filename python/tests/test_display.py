"""What a notebook shows."""

from html.parser import HTMLParser

import pytest

import rocpd

from conftest import SAMPLE, SLOWER, cli


class Page(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


def test_a_trace_shows_its_counts_kernels_and_advice(sample):
    texts = Page(sample).texts
    assert {str(sample.count("kernels")), "gemm"} <= set(texts)
    assert sample.overviews()[0]["advice"][0]["finding"] in "".join(texts)
    assert "and 1 more" in Page(rocpd.open([SAMPLE, SLOWER])).texts[0]


def test_a_trace_without_kernels_is_shown_too(shared):
    assert "regions" in Page(rocpd.open(shared / "traces/api-only.db")).texts


@pytest.mark.filterwarnings("ignore::rocpd.Notice")
def test_a_traces_text_stays_text(traces):
    trace = rocpd.open(traces / "odd.db")
    assert {tag for tag, _ in Page(trace).tags} <= {"div", "b", "p", "ul", "li", "table", "tr", "th", "td"}
    timeline = trace.timeline(height=300)
    [(tag, attributes)] = Page(timeline).tags
    assert (tag, attributes["sandbox"], attributes["srcdoc"]) == ("iframe", "allow-scripts", timeline.html)
    assert "height:300px" in attributes["style"]


def test_the_report_is_that_of_the_command(sample):
    assert sample.report() == cli("report", "-i", SAMPLE, "-o", "-").stdout
    assert sample.timeline().html != sample.report()


def test_a_comparison_shows_its_report():
    comparison = rocpd.diff(SAMPLE, SLOWER)
    [(_, attributes)] = Page(comparison).tags
    assert attributes["srcdoc"] == comparison.render("html") and "gemm" in attributes["srcdoc"]
