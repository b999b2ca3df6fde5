from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from dgawatch.engine.outputs import Kept
from dgawatch.readings import Flag, Reading
from dgawatch.storage import journal
from dgawatch.storage.database import open_to_write, prepare
from dgawatch.storage.journal import Row
from dgawatch.storage.rows import kept_of, reading_row

VALUES = st.floats()
TIMES = st.integers(-(2**40), 2**40)
READINGS = st.builds(
    Reading,
    st.text(min_size=1),
    TIMES,
    st.tuples(*[VALUES] * 7),
    st.tuples(*[VALUES] * 3),
    st.sampled_from(["monitor", "lab"]),
    st.none() | TIMES,
    st.booleans(),
)


@given(READINGS, st.sampled_from(Flag), st.none() | TIMES)
def test_a_reading_comes_back_as_it_went_in(reading, flag, stamp):
    assert repr(journal.unpack_readings(journal.pack_readings([reading]))) == repr((reading,))
    assert repr(kept_of(reading_row(Kept(reading, flag, stamp)))) == repr(Kept(reading, flag, stamp))


def test_only_true_repeats_are_left_out(tmp_path):
    with closing(open_to_write(prepare(tmp_path))) as db:

        def new(body, packet, duplicate=False, kind="message", topic="a"):
            return journal.append_deliveries(db, [(Row(kind, topic, 0, body), packet, duplicate)])

        assert new(b"1", 1) and new(b"1", 2), "a monitor may send the same values twice"
        assert not new(b"1", 2, duplicate=True)
        assert new(b"1", 3, duplicate=True), "the first delivery never arrived"
        assert new(b"2", 3, duplicate=True), "a new session uses the packet id again"
        assert not new(b"2", 4, kind="retained")
        assert new(b"2", 5, kind="retained", topic="b")
        assert new(b"3", 6, kind="retained"), "it was published while the broker had no session"


def test_a_position_is_never_used_twice(tmp_path):
    with closing(open_to_write(prepare(tmp_path))) as db:
        first = journal.append(db, [Row("message", "a", 0, b"")] * 3)
        assert (journal.backlog(db), journal.backlog(db, after=first - 1)) == (3, 1)
        journal.release(db, first)
        assert journal.backlog(db) == 0
        assert journal.append(db, [Row("message", "a", 0, b"")]) == first + 1
