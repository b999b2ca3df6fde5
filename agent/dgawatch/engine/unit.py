"""One transformer: its settings, its state and its window."""

from collections.abc import Callable
from functools import cached_property

from dgawatch.alarms.outlook import accepting
from dgawatch.diagnosis.limits import Levels
from dgawatch.diagnosis.result import Diagnosis
from dgawatch.engine.context import Context
from dgawatch.engine.history import Window
from dgawatch.engine.outputs import History
from dgawatch.engine.state import UnitState
from dgawatch.forecasting.forecaster import Forecaster
from dgawatch.forecasting.peers import peer_group
from dgawatch.payloads import AlarmKind
from dgawatch.readings import NORMAL, Ppm, moment
from dgawatch.screening.screen import Monitor


class Unit:
    def __init__(
        self, name: str, state: UnitState, context: Context, recall: Callable[[str], History] | None = None
    ) -> None:
        self.name, self.state, self.context, self._recall = name, state, context, recall
        self.sisters: list[Unit] = []  # the other tanks on its monitor
        self.quiet = False  # while past readings are imported
        self._diagnosed: tuple[str, Levels, Diagnosis] | None = None
        self.retune()

    def retune(self) -> None:
        self.tuning = self.context.settings.tuning(self.name)
        self.monitor = Monitor(self.tuning)
        self.relevel()

    def relevel(self) -> None:
        """Pick the limits for the open day. They follow the unit's age, its oxygen and what has been accepted."""
        state = self.state
        self.year = moment(state.clock.latest or 0).year
        self.table = self.context.diagnoser.levels(self.tuning, self.year, state.o2_n2)
        self.levels = accepting(self.table, state.accepted) if "accepted" in state.holds else self.table

    @cached_property
    def window(self) -> Window:
        return Window(self._recall(self.name) if self._recall else History([], []))

    @property
    def forecaster(self) -> Forecaster | None:
        context = self.context
        return context.forecasters.get(peer_group(self.tuning, self.year), context.start)

    @property
    def problems(self) -> dict[str, str]:
        state = self.state
        clock = {"clock": state.clock.problem} if state.clock.problem else {}
        return state.problems | state.screen.problems | clock

    @property
    def trusted(self) -> bool:
        return not (self.state.problems or self.state.screen.problems)

    @property
    def cadence_s(self) -> int:
        return self.state.screen.cadence_s(self.monitor)

    def standing(self, kind: AlarmKind) -> int:
        alarm = self.state.alarms.get(kind)
        return alarm.standing if alarm else NORMAL

    def diagnose(self, ppm: Ppm) -> Diagnosis:
        key = repr(ppm)  # NaN equals nothing, but prints alike
        if not self._diagnosed or self._diagnosed[0] != key or self._diagnosed[1] is not self.levels:
            self._diagnosed = key, self.levels, self.context.diagnoser.diagnose(ppm, self.levels, self.tuning)
        return self._diagnosed[2]
