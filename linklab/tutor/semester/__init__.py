"""The parts of `linklab grade` that come before and after the marking of one submission."""
