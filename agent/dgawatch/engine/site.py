"""Routes each entry to its transformer, and keeps one transformer's trouble from the others."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from dgawatch import commands
from dgawatch.commands import Command
from dgawatch.diagnosis.diagnoser import Diagnoser
from dgawatch.engine.annunciation import reconcile
from dgawatch.engine.context import Context
from dgawatch.engine.entries import Entry, Import, Order, Tick, Unreadable
from dgawatch.engine.importing import warm_up
from dgawatch.engine.operating import clear_all, operate
from dgawatch.engine.outputs import Audit, Checkpoint, History, Moved, Output, Refused, Retain, Retired
from dgawatch.engine.sampling import take_sample
from dgawatch.engine.state import SITE_STATE, UNIT_STATE, SiteState, UnitState
from dgawatch.engine.status import status
from dgawatch.engine.ticking import DEAF_S, cut_off, tick
from dgawatch.engine.unit import Unit
from dgawatch.engine.watching import take
from dgawatch.errors import InputError
from dgawatch.forecasting.forecaster import Forecaster
from dgawatch.payloads import ALARMS, Reply, Status
from dgawatch.readings import MAX_NAME_LENGTH, MINUTE, Part, Reading, check_name, iso
from dgawatch.settings import Settings
from dgawatch.window import Series

STALE_COMMAND_S = 5 * MINUTE
REMEMBERED_COMMANDS = 256
UNREADABLE_IN_A_ROW = 3


class Engine:
    def __init__(
        self,
        settings: Settings,
        diagnoser: Diagnoser,
        start: Forecaster | None,
        saved: Checkpoint | None = None,
        recall: Callable[[str], History] | None = None,
        publish_forecasts: bool = True,
        expect_listed: bool = True,
    ) -> None:
        """`saved` resumes an earlier run; `recall` is then asked once for each saved transformer, when it is needed."""
        site = SITE_STATE.validate_json(saved.site) if saved and saved.site else SiteState()
        self._context = Context(settings, diagnoser, start, site, publish_forecasts=publish_forecasts)
        self._units = {
            name: Unit(name, UNIT_STATE.validate_json(state)[0], self._context, recall)
            for name, state in sorted(saved.transformers.items() if saved else ())
        }
        self._unsaved: dict[str, None] = {}
        self._changed: dict[str, None] = {}
        if expect_listed:
            self._enrol()
        self._find_link_carrier()

    def step(self, entry: Entry) -> list[Output]:
        """Take one entry. Whatever goes wrong comes back as Refused."""
        outputs = self._context.outputs = []
        if isinstance(entry, Tick):
            self._tick(entry)
        elif isinstance(entry, Order):
            self._order(entry)
        else:
            name = entry.reading.transformer if isinstance(entry, Part) else entry.transformer
            try:
                self._input(name, entry)
            except InputError as error:
                outputs.append(Refused(name, str(error), entry))
            except Exception as error:
                self._failed(name, entry, error)
        return outputs

    def checkpoint(self) -> Checkpoint:
        """The state that changed since the last call. A restart from it changes no later output."""
        names, self._unsaved = self._unsaved, {}
        states = {name: UNIT_STATE.dump_json((self._units[name].state,)) for name in names if name in self._units}
        return Checkpoint(SITE_STATE.dump_json(self._context.state), states)

    def changed(self) -> list[str]:
        """The transformers whose status changed since the last call."""
        names, self._changed = self._changed, {}
        return [name for name in names if name in self._units and not self._units[name].state.retired]

    def status(self, transformer: str) -> Status:
        return status(self._units[transformer])

    def transformers(self) -> list[str]:
        return [name for name, unit in self._units.items() if not unit.state.retired]

    def series(self) -> Mapping[str, Series]:
        return {name: self._units[name].window.series for name in self.transformers()}

    def use_forecaster(self, group: str, forecaster: Forecaster) -> None:
        """Put a refitted model in service. It is not checkpointed: call this again after a restart."""
        self._context.forecasters[group] = forecaster

    def reconfigure(self, settings: Settings, diagnoser: Diagnoser, start: Forecaster) -> None:
        self._context.settings, self._context.diagnoser, self._context.start = settings, diagnoser, start
        for unit in self._units.values():
            unit.retune()
            self._touch(unit.name)
        self._enrol()

    def _enrol(self) -> None:
        """A listed transformer is watched before its first reading, so that one that never reports is noticed."""
        for name in self._context.settings.transformers:
            if name not in self._units:
                self._adopt(name, "listed")
        self._regroup()

    def _regroup(self) -> None:
        """Keep the units in the order of their names, as a restart finds them, and find who shares a monitor."""
        self._units = dict(sorted(self._units.items()))
        sharing = defaultdict(list)
        for unit in self._units.values():
            if unit.tuning.monitor and not unit.state.retired:
                sharing[unit.tuning.monitor].append(unit)
        for unit in self._units.values():
            unit.sisters = [sister for sister in sharing.get(unit.tuning.monitor or "", ()) if sister is not unit]

    def _adopt(self, name: str, when: object) -> Unit:
        context = self._context
        state = UnitState(f"{context.settings.site}/{name}/{when}", heard_s=context.state.listened_s)
        unit = self._units[name] = Unit(name, state, context)
        self._touch(name)
        return unit

    def _touch(self, name: str) -> None:
        self._unsaved[name] = self._changed[name] = None

    def _input(self, name: str, entry: Reading | Part | Unreadable | Import) -> None:
        unit = self._units.get(name)
        if isinstance(entry, Unreadable) and (unit.state.retired if unit else not entry.configured):
            return
        if unit is None:
            if len(self._units) >= (most := self._context.settings.max_transformers):
                raise InputError(f"the site already has its max_transformers of {most}")
            unit = self._adopt(check_name(name), entry.time if isinstance(entry, Reading) else "")
            self._regroup()
        elif unit.state.retired and not isinstance(entry, Import):
            unit.state.retired = False  # whatever reports is watched
            self._regroup()
        self._touch(name)
        if isinstance(entry, Reading):
            (take if entry.source == "monitor" else take_sample)(unit, entry)
        elif isinstance(entry, Part):
            for reading in unit.state.assembly.add(entry, self._context.state.listened_s):
                take(unit, reading)
        elif isinstance(entry, Import):
            warm_up(unit, entry.readings, entry.arrived)
        else:
            unit.state.unreadable += 1
            if unit.state.unreadable >= UNREADABLE_IN_A_ROW:
                unit.state.problems["unreadable"] = f"Its messages cannot be read: {entry.reason[:200]}"
                reconcile(unit, entry.arrived)

    def _failed(self, name: str, entry: Entry, error: Exception) -> None:
        self._context.outputs.append(Refused(name, f"analysis failed: {error!r}", entry, error))
        if unit := self._units.get(name):
            unit.quiet = False
            unit.state.problems["failure"] = "Its last reading could not be analysed: see the agent's log."
            self._touch(name)
            with suppress(Exception):  # already reported, and it may be the alarms themselves that fail
                reconcile(unit, unit.state.clock.latest or 0)

    def _tick(self, entry: Tick) -> None:
        site = self._context.state
        site.running_s += entry.elapsed_s
        site.deaf_s = 0.0 if entry.listening else site.deaf_s + entry.elapsed_s
        site.listened_s += entry.elapsed_s if entry.listening else 0
        self._find_link_carrier()
        for name, unit in self._units.items():
            try:
                if not unit.state.retired and tick(unit, entry.time):
                    self._touch(name)
            except Exception as error:
                self._failed(name, entry, error)

    def _find_link_carrier(self) -> None:
        deaf = self._context.state.deaf_s > DEAF_S
        units = (unit for unit in self._units.values() if cut_off(unit) and not unit.state.retired)
        self._context.link_carrier = next(units, None) if deaf else None

    def _order(self, order: Order) -> None:
        command, seen = order.command, self._context.state.commands
        try:
            if order.retained:
                raise InputError("a retained command is refused: publish it without the retain flag")
            if command.id in seen:
                done = "This command was already carried out."
            elif abs(order.arrived - command.time.timestamp()) > STALE_COMMAND_S:
                raise InputError(f"the command is stale: its time is over 5 minutes from {iso(order.arrived)}")
            else:
                done = self._carry_out(command, order.arrived)
                seen[:] = [*seen[1 - REMEMBERED_COMMANDS :], command.id]
            reply = Reply(id=command.id, ok=True, message=done)
        except Exception as error:
            if not isinstance(error, InputError):
                self._failed(command.transformer, order, error)
            reply = Reply(id=command.id, ok=False, message=str(error))
        self._context.outputs.append(Audit(order.arrived, command, reply))

    def _carry_out(self, command: Command, time: int) -> str:
        name, outputs = command.transformer, self._context.outputs
        unit = self._units.get(name)
        if unit is None or unit.state.retired:
            raise InputError(f"no transformer is named {name!r}")
        self._touch(name)
        if isinstance(command, commands.Rename):
            return self._rename(unit, command.to)
        if command.action not in ("retire", "replace_transformer"):
            return operate(unit, command, time)
        clear_all(unit, command, f"The transformer was taken away, says {command.by}.", time, ALARMS)
        if command.action == "retire":
            unit.state.retired, unit.state.problems, unit.state.latched = True, {}, None
            unit.state.detector.end(time)
            outputs.append(Retired(name))
            done = "Retired. Its history stays."
        else:
            suffix = f" until {iso(time)}"
            archive = name[: MAX_NAME_LENGTH - len(suffix)] + suffix
            outputs.append(Moved(name, archive, archived=True))
            self._adopt(name, time)
            done = f"The old transformer's history is archived as {archive!r}."
        self._regroup()
        return done

    def _rename(self, unit: Unit, new: str) -> str:
        old, other = unit.name, self._units.get(new)
        if other and (other is unit or other.state.clock.latest is not None or other.state.lab):
            raise InputError(f"{new!r} already has readings")
        unit.window  # noqa: B018 (recalled now, while it is still stored under the old name)
        del self._units[old]
        unit.name, self._units[new] = new, unit
        unit.retune()
        state = unit.state
        state.retained = {kind: event.model_copy(update={"transformer": new}) for kind, event in state.retained.items()}
        state.lab = state.lab and state.lab.model_copy(update={"transformer": new})
        if state.assembly.open:
            part = state.assembly.open
            state.assembly.open = replace(part, reading=replace(part.reading, transformer=new))
        self._context.outputs += [*([Retired(new)] if other else []), Moved(old, new)]
        self._context.outputs += map(Retain, state.retained.values())
        self._touch(new)
        if old in self._context.settings.transformers:  # it must not come back as a unit that never reported
            self._adopt(old, state.serial).state.retired = True
        self._regroup()
        return f"Renamed to {new!r}. Change the site file and the monitor's topic to match."
