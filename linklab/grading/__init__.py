"""Run a student's functions under limits, and mark them."""
