"""In the child process: run a student's own driver, as the assignment is marked."""

from importlib import import_module


def run_driver(file_a: str, file_b: str) -> tuple[str, bool]:
    """Return the links as lines of two ids, and whether the settings asked for `auto`."""
    driver = import_module("recordLinkage")
    if not hasattr(driver, "MySettings") or not hasattr(getattr(driver, "STEPS", None), "run"):
        raise NameError("recordLinkage.py must define MySettings and STEPS, as it did at first")
    own_settings = driver.MySettings()
    settings = own_settings.changed(file_a=file_a, file_b=file_b)  # with no truth and no labels
    settings = settings.with_defaults(auto=False, jobs=1, scheduler=None, encoding=None)
    links = driver.STEPS.run(settings, is_trial=True).links  # a trial writes no output
    return "\n".join(f"{id_a} {id_b}" for id_a, id_b in links), bool(own_settings.auto)
