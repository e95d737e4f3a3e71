"""Run the driver's steps many times, repeating only those whose inputs have changed."""

from collections.abc import Callable, Iterable
from typing import Any

from linklab.errors import NotWrittenError, UserError
from linklab.pipeline import STAGES, LinkageResult, Observer, Pipeline, StepCall
from linklab.settings import Settings

USER_ERRORS = (UserError, NotWrittenError)


class _StageFinished(Exception):
    """Ends a run early."""


class Rerunner:
    """Caches each step's latest call, with its arguments and the settings that it read."""

    def __init__(
        self,
        steps: Pipeline,
        calls: Iterable[StepCall] = (),
        *,
        fixed_calls: Iterable[StepCall] = (),
    ) -> None:
        """`calls` fill the cache. The steps of `fixed_calls` never run again, whatever changes."""
        self.steps, self.fixed_calls = steps, {call.name: call for call in fixed_calls}
        self.latest_calls = {call.name: call for call in calls}
        self.settings_read: set[str] = set()  # by any step, in any run

    def run(self, settings: Settings, *observers: Observer) -> LinkageResult:
        """Take all the steps, and write nothing."""
        return self.steps.run(settings, *observers, self._use_cache, is_trial=True)

    def run_until(self, stage: str, settings: Settings) -> StepCall:
        """Take the steps up to the end of `stage`, and return its last call."""
        calls: list[StepCall] = []

        def stop_after_stage(call: StepCall, run_call: Callable[[], Any]) -> Any:
            if STAGES.index(call.stage) > STAGES.index(stage):
                raise _StageFinished
            calls.append(call)
            return run_call()

        try:
            self.run(settings, stop_after_stage)
        except _StageFinished:
            if calls and calls[-1].stage == stage:
                return calls[-1]
        raise UserError(f"The driver has no @step whose name begins with {stage}_. Restore it.")

    def _use_cache(self, call: StepCall, run_call: Callable[[], Any]) -> Any:
        if fixed := self.fixed_calls.get(call.name):
            return get_settings(call) if isinstance(fixed.value, Settings) else fixed.value
        cached = self.latest_calls.pop(call.name, None)
        try:
            if cached and (changes := _find_unread_changes(cached, call)) is not None:
                copy_observations(cached, call)
                is_settings = isinstance(cached.value, Settings) and changes
                call.value = cached.value.with_defaults(**changes) if is_settings else cached.value
            else:
                del cached  # release its memory first
                call.value = run_call()
        finally:
            self.settings_read |= call.settings_read
        self.latest_calls[call.name] = call
        return call.value


def get_settings(call: StepCall) -> Settings:
    """Return the settings that a step was called with."""
    return next(value for value in call.arguments.values() if isinstance(value, Settings))


def copy_observations(source: StepCall, call: StepCall) -> None:
    """Give a call that is not executed the observations of the call that replaces it."""
    call.settings_read, call.warnings = source.settings_read, source.warnings
    call.seconds = source.seconds


def _find_unread_changes(cached: StepCall, call: StepCall) -> dict[str, Any] | None:
    """Return the changed settings, or None if an argument or a setting that was read differs."""
    changes: dict[str, Any] = {}
    for name, new in call.arguments.items():
        old = cached.arguments.get(name)
        if isinstance(old, Settings) and isinstance(new, Settings):
            values = {key: getattr(new, key, None) for key in vars(old).keys() | vars(new).keys()}
            changes |= {k: v for k, v in values.items() if not _is_same(v, getattr(old, k, None))}
        elif not _is_same(old, new):
            return None
    return changes if cached.settings_read.isdisjoint(changes) else None


def _is_same(first: Any, second: Any) -> bool:
    """Compare scalars by value, and data, which may be large, by identity."""
    if type(first) is type(second) is tuple and len(first) == len(second):
        return all(map(_is_same, first, second))
    is_scalar = isinstance(first, str | int | float | frozenset) and type(first) is type(second)
    return first is second or (is_scalar and first == second)


def format_error(error: Exception) -> str:
    """Return the one-line note for a row whose settings were rejected."""
    return f"rejected: {' '.join(str(error).splitlines())}"
