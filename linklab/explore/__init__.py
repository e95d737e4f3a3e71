"""Experiments and figures. Each observes the driver's steps, and so runs the student's code."""

from linklab.explore.explanations import explain
from linklab.explore.profiles import profile
from linklab.explore.sweeps import sweep
lazy from linklab.reporting.reports import figures, save_report

__all__ = ["explain", "figures", "profile", "save_report", "sweep"]
