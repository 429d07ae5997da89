"""The changes that this run makes; or, in the first run of `tune`, the offers that it collects."""

import atexit
import json
import os
import sys
from typing import Any, Callable, Dict, List, Optional, Sequence, Set

from . import changes, sites
from .change import Change, Offer, UnfitError


class Planned:
    def __init__(self, change: Change, offer: Dict[str, Any]) -> None:
        self.change, self.offer, self.setting = change, offer, offer["setting"]
        self.is_made = self.is_left_out = False
        self.can_be_made = True
        self.unfit = ""  # Why it did not fit where it was last looked for.


class Plan:
    def __init__(self, path: str, mode: str) -> None:
        self.is_survey, self.is_alternating, self.is_trial = mode == "survey", mode == "alternate", bool(mode)
        self.report: Callable[[Dict[str, Any]], None] = self._print
        self.count_steps: Callable[[], int] = lambda: 0
        self.before_step: List[Callable[[], None]] = []  # In a survey.
        self._offered: Set[str] = set()
        self._pid = os.getpid()
        self._program = sites.program()
        with open(path, encoding="utf-8") as file:
            kept = json.load(file)["changes"]
        names = {offer["change"] for offer in kept}
        self._changes = [changes.load(name) for name in changes.NAMES if self.is_survey or name in names]
        self._planned = [Planned(one, offer) for one in self._changes for offer in kept if offer["change"] == one.name]
        for name in names.difference(changes.NAMES):
            self._print({"left_out": f"{name}: this version of stepscope has no such change"})

    @staticmethod
    def _print(record: Dict[str, Any]) -> None:
        if "left_out" in record:
            text = "".join(letter if letter.isprintable() else "?" for letter in record["left_out"])
            sys.stderr.write(f"stepscope: warning: left out {text}\n")

    def uses(self, hook: str) -> bool:
        return self.is_survey or any(one.change.hook == hook for one in self._planned)

    def _leave_out(self, planned: Planned, reason: str) -> None:
        if not planned.is_left_out and not planned.is_made:
            place = f" at {planned.offer['line']}" if planned.offer["site"] else ""
            self.report({"left_out": f"{planned.change.name}{place}: {reason}"})
        planned.is_left_out = True

    def _note_made(self, planned: Planned) -> None:
        if not planned.is_made:
            self.report({"made": planned.offer["id"]})
        planned.is_made = True

    def _check_program(self, offer: Dict[str, Any]) -> None:
        then, now = offer["program"], self._program
        is_same = then["name"] == now["name"] or then["contents"] == now["contents"]
        if not offer["site"] and not is_same:
            raise UnfitError(f"it was measured on {then['name'] or 'another program'}")
        if not offer["site"] and then["python"] != now["python"]:
            raise UnfitError("it was measured in another Python environment")
        if offer["site"] and then["name"] == now["name"] and then["contents"] != now["contents"]:
            if not sites.has_statement(offer["line"], offer["site"][1]):
                raise UnfitError(f"the program no longer has `{offer['site'][1]}`")

    def begin(self) -> None:
        """Just before TensorFlow is imported."""
        for planned in self._planned:
            try:
                self._check_program(planned.offer)
                if planned.change.prepare:
                    planned.change.prepare(planned.setting)
                    self._note_made(planned)
            except UnfitError as reason:
                planned.can_be_made = False
                self._leave_out(planned, str(reason))
        if not self.is_trial:
            atexit.register(self._end)

    def _end(self) -> None:
        for planned in self._planned:
            if os.getpid() == self._pid and planned.unfit:
                self._leave_out(planned, planned.unfit)
            elif os.getpid() == self._pid and planned.offer["program"]["name"] == self._program["name"]:
                self._leave_out(planned, "this run did not reach it")
            elif os.getpid() == self._pid and planned.offer["site"]:
                self._leave_out(planned, f"{self._program['name'] or 'this program'} did not reach it")

    def _offer(self, change: Change, offer: Offer, site: Optional[sites.Site]) -> None:
        group = sites.digest(change.instead_of or change.name, site and site.identity)
        identity = sites.digest(group, change.name, offer.setting)
        if identity in self._offered:
            return
        self._offered.add(identity)
        traits = {name: getattr(change, name) for name in ("hook", "rules", "rounds", "is_general", "alternates")}
        line = sites.name_of_line(site.file, site.line) if site else None if change.prepare else sites.current_line()
        where = {"site": site and site.identity, "line": line, "program": self._program, "step": self.count_steps()}
        names = {"id": identity, "group": group, "change": change.name}
        self.report({**names, **offer._asdict(), **traits, **where})

    def survey(self, hook: str, subject: Any, site: Optional[sites.Site]) -> None:
        for change in self._changes:
            try:
                for offer in change.offers(subject) if change.hook == hook else ():
                    self._offer(change, offer, site)
            except UnfitError as reason:
                line = sites.name_of_line(site.file, site.line) if site else ""
                if reason.args:
                    self.report({"unfit": str(reason), "change": change.name, "line": line, "rule": change.rules[0]})
            except Exception as error:
                self.report({"fault": f"{change.name} could not be checked: {type(error).__name__}: {error}"})

    def choose(self, hook: str, subject: Any, site: Optional[sites.Site]) -> List[Planned]:
        """The changes for this place that still fit it, in the order in which to make them."""
        chosen = []
        for planned in self._planned:
            is_here = planned.change.hook == hook and planned.offer["site"] == (site and site.identity)
            if not is_here or not planned.can_be_made or not planned.change.apply:
                continue
            try:
                if any(one.depends_on == planned.offer["depends_on"] for one in planned.change.offers(subject)):
                    chosen.append(planned)
                else:  # One statement can make several datasets, and the right one may be yet to come.
                    planned.unfit = "what it was measured on has changed"
            except Exception as reason:
                self._leave_out(planned, str(reason) or "it does not apply there any more")
        return chosen

    def make(self, chosen: Sequence[Planned], subject: Any) -> Any:
        for planned in chosen:
            assert planned.change.apply
            try:
                subject = planned.change.apply(subject, planned.setting)
                self._note_made(planned)
            except Exception as error:
                self._leave_out(planned, f"{type(error).__name__}: {str(error).partition(chr(10))[0]}")
        return subject
