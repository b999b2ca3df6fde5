from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from dgawatch.alarms.lifecycle import Alarm, Finding, Words

FINDINGS = st.none() | st.builds(
    Finding, st.integers(1, 3), st.just(lambda: Words("", "")), st.sampled_from(["T1", "D1"]), st.integers(1, 2)
)
STEPS = st.lists(FINDINGS | st.sampled_from(["acknowledge", "shelve", "unshelve"]), max_size=40)


@given(STEPS)
def test_nothing_hides_a_graver_severity_or_a_new_episode(steps):
    alarm, ids, occurrences = Alarm(), count(), set()
    for step in steps:
        standing, episode, shelf, occurrence = alarm.standing, alarm.episode, alarm.shelf, alarm.occurrence
        if step == "acknowledge":
            alarm.acknowledge("")
            assert alarm.standing == standing and alarm.phase in ("normal", "acknowledged", "shelved")
        elif step == "shelve":
            alarm.shelve(100, "")
        elif step == "unshelve":
            alarm.unshelve()
        else:
            event = alarm.follow(step, 0, lambda: str(next(ids)))
            asks = event in ("raised", "escalated")
            if step is None:
                assert (event, alarm.standing) == ("cleared" if standing else None, 0)
            else:
                tolerated = shelf.severity if shelf else 0
                assert asks == (step.episode > episode or step.severity > max(standing, tolerated))
            assert asks or alarm.standing <= standing
            assert not asks or alarm.phase == "unacknowledged"
            assert (alarm.occurrence != occurrence) == (event == "raised")
            if event == "raised":
                assert alarm.occurrence not in occurrences
                occurrences.add(alarm.occurrence)
