"""Run the driver's steps, and let timing, printing and sweeps observe them from outside."""

import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from inspect import signature
from time import perf_counter
from types import ModuleType
from typing import Any

from linklab.execution.tasks import use_workers
from linklab.pipeline.result import LinkageResult
from linklab.pipeline.saving import write_outputs
from linklab.settings import READ_BY, Settings, settings_read
lazy from linklab.io import history
lazy from linklab.pipeline import saved_models, updates, wiring

STAGES = tuple(READ_BY)


@dataclass
class StepCall:
    """One call of a step. The last four attributes are filled in when it has run."""

    name: str
    stage: str  # one of STAGES
    arguments: dict[str, Any]  # by parameter name
    settings_read: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    seconds: float = 0.0
    value: Any = None


# An observer is given a call and a function that runs it, and returns the step's value.
# One that returns a cached value instead copies settings_read, warnings and seconds too.
type Observer = Callable[[StepCall, Callable[[], Any]], Any]


@dataclass
class _Execution:
    """The state of one run. The steps never see it."""

    settings: Settings
    observers: Sequence[Observer]
    checks_effect: bool
    calls: list[StepCall] = field(default_factory=list)

    def check_effect(self, first_unchecked_stage: int) -> None:
        """Raise UserError for a flag that no step has read, unless a later stage may read it."""
        if self.checks_effect:
            unchecked = [n for stage in STAGES[first_unchecked_stage:] for n in READ_BY[stage]]
            if first_unchecked_stage < STAGES.index("save"):  # a flag of no stage is checked last
                unchecked += self.settings.given.difference(*READ_BY.values())
            self.settings.check_effect({*call.settings_read for call in self.calls}, unchecked)


_execution: ContextVar[_Execution | None] = ContextVar("execution", default=None)


def step[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Mark a function as a step, whose stage is the first word of its name.

    Inside `Pipeline.run` its calls are timed and observed. Elsewhere it is a plain function.
    """

    @wraps(function)
    def observe_call(*args: P.args, **kwargs: P.kwargs) -> T:
        execution = _execution.get()
        if execution is None or settings_read.get() is not None:  # or inside another step
            return function(*args, **kwargs)
        stage = function.__name__.partition("_")[0]
        if stage not in STAGES:
            stage = execution.calls[-1].stage if execution.calls else STAGES[0]
        arguments = signature(function).bind(*args, **kwargs).arguments
        all_settings = (value for value in arguments.values() if isinstance(value, Settings))
        execution.settings = next(all_settings, execution.settings)
        execution.check_effect(STAGES.index(stage))
        call = StepCall(function.__name__, stage, arguments)
        execution.calls.append(call)

        def run_call() -> T:
            start_time = perf_counter()
            with settings_read.set(call.settings_read):
                value = function(*args, **kwargs)
            call.seconds = perf_counter() - start_time
            return value

        run: Callable[[], T] = run_call
        for observer in reversed(execution.observers):
            run = partial(observer, call, run)
        call.value = run()
        return call.value

    return observe_call


def warn(*messages: str) -> None:
    """From a step: tell the user something. It is printed, and kept in the result's `notes`."""
    if (execution := _execution.get()) and execution.calls:
        execution.calls[-1].warnings += messages


@step
def load_saved_state(settings: Settings) -> Settings:
    """Add a saved model's method, and an earlier run's clusters, to the settings."""
    model_file = settings.load_model
    with settings_read.set(None):  # checking another setting is not using it
        if model_file:
            settings = saved_models.load_model(settings)
            settings.check()
        if settings.save_model and not settings.auto:
            saved_models.check_savable(settings)
        if settings.previous:
            previous_clusters = history.read_previous(settings.previous)
            settings = settings.with_defaults(previous_clusters=previous_clusters)
    return settings


@dataclass(frozen=True)
class Pipeline:
    """The driver's function that takes the six steps, and the module that writes its files."""

    run_steps: Callable[[Settings], LinkageResult]
    writers: ModuleType

    def run(
        self, settings: Settings, *observers: Observer, is_trial: bool = False
    ) -> LinkageResult:
        """Take the steps, and write the outputs that `settings` name.

        A trial, such as one row of a sweep, writes nothing and may leave given settings unread.
        """
        execution = _Execution(settings, observers, checks_effect=not is_trial)
        with settings_read.set(None):
            settings.check()
            if not is_trial:
                settings.check_outputs()
            workers = use_workers(settings.jobs, settings.scheduler)
        with _execution.set(execution), settings_read.set(None), workers:
            if settings.load_model or settings.previous or settings.save_model:
                settings = load_saved_state(settings.with_defaults(allows_update=not is_trial))
            result = _add_observations(self.run_steps(settings), execution.calls)
            if not is_trial and isinstance(settings.labels, str | os.PathLike):
                result.measures.update(self.evaluate_sample(result))
            if not is_trial:
                self.save_results(result, result.settings)
                execution.check_effect(len(STAGES))
        return _add_observations(result, execution.calls)

    @step
    def evaluate_sample(self, result: LinkageResult) -> dict[str, Any]:
        """Estimate precision and recall, if the labels include a random sample."""
        from linklab.review import quality  # it takes the steps again, so it is a layer above

        with settings_read.set(None):
            return quality.estimate_from_sample(result, self)

    @step
    def save_results(self, result: LinkageResult, settings: Settings) -> None:
        """Write the files that `settings` name."""
        warn(*write_outputs(result, settings, self.writers))
        if settings.save_model:
            comparisons = wiring.resolve_comparisons(result.recA_dict, result.recB_dict, settings)
            saved_models.save_model(settings.save_model, result, list(comparisons))
        with settings_read.set(None):
            if settings.clusters and (settings.save_model or settings.load_model):
                updates.save_state(result, settings)
        if any([settings.report, settings.figures]):
            from linklab import explore  # it takes the steps again, so it is a layer above

            with settings_read.set(None), _execution.set(None):
                explore.save_report(result, self)


def _add_observations(result: LinkageResult, calls: Sequence[StepCall]) -> LinkageResult:
    seconds: dict[str, float] = {}
    for call in calls:
        seconds[call.stage] = seconds.get(call.stage, 0) + call.seconds
    warnings = [*call.warnings for call in calls]
    return replace(result, calls=tuple(calls), seconds=seconds, notes=warnings)
