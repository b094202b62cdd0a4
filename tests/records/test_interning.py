import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsmooth.records.interning import distinct
from streamsmooth.records.wire.batches import PADDING

# Few bytes, zero among them, so that spans often repeat or differ only in their length.
SPANS = st.none() | st.lists(st.sampled_from(b"\0a"), max_size=18).map(bytes)


@settings(deadline=None)
@given(st.lists(SPANS, max_size=60))
def test_equal_spans_share_a_code_and_codes_follow_arrival(spans):
    data = np.frombuffer(bytearray().join([*filter(None, spans), bytes(PADDING)]), np.uint8)
    starts = np.cumsum([0, *(len(span or b"") for span in spans)])[:-1]
    sizes = np.array([-1 if span is None else len(span) for span in spans], np.int64)
    codes, firsts = distinct(data, starts, sizes)
    in_order = list(dict.fromkeys(spans))
    assert codes.tolist() == [in_order.index(span) for span in spans]
    assert firsts.tolist() == [spans.index(span) for span in in_order]
