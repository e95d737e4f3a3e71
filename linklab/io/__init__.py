"""Readers and writers: records, truth, labels and outputs."""
