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


def fanned(shares, stream="T1"):
    nothing = [None, None]
    curves = {
        str(share): {"value": [100 * share, 100 * share + 1], "lower": nothing, "upper": nothing}
        for share in shares
    }
    return event([0, 1]) | {"stream": stream, "quantile_curves": curves}


def test_a_lone_stream_is_drawn_as_its_fan_with_the_outermost_quantiles():
    assert plot([fanned([0.1, 0.5])], 60, 12).endswith("\n* mean   o p10   + p50")
    deciles = fanned([step / 10 for step in range(1, 10)])
    assert plot([deciles], 60, 12).endswith("\n* mean   o p10   + p30   x p50   # p70   % p90")


def test_several_streams_are_drawn_as_their_middle_quantiles():
    title, *picture, legend = plot([fanned([0.1, 0.5], name) for name in "ab"], 60, 12).splitlines()
    assert (title.strip(), legend) == ("p50 of power against wind", "* a   o b")
    assert picture[1].startswith("  51")


def test_a_simultaneous_band_is_named_only_where_it_is_drawn():
    at_once = {"intervals": "simultaneous"}
    assert plot([event([1, 2]) | at_once], 60, 12).endswith("\n* T1   simultaneous band")
    for events in ([event([1, 2]) | at_once] * 2, [fanned([0.5]) | at_once]):
        assert "simultaneous" not in plot(events, 60, 12)
