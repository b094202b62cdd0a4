from streamsmooth.cli.terminal.plot import plot


def event(values):
    nothing = [None] * len(values)
    points = {"wind": list(range(len(values)))}
    band = {"value": values, "lower": nothing, "upper": nothing, "effective_count": nothing}
    return {"stream": "T1", "y": "power", "points": points, **band}


def test_a_gap_in_the_data_is_not_bridged():
    *picture, legend = plot([event([1, 2, None, None, None, 2, 1])], 60, 12).splitlines()
    assert (len(picture), max(map(len, picture)), legend) == (11, 60, "* T1")
    assert all("*" not in line[22:42] for line in picture)
    assert any("*" in line[:22] and "*" in line[42:] for line in picture)


def test_streams_with_no_estimate_yet_draw_nothing():
    assert plot([], 60, 12) == plot([event([None])], 60, 12) == "Nothing to draw yet."
