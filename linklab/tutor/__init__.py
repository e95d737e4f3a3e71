"""The tutor's tools. None of this goes into a student's directory."""
