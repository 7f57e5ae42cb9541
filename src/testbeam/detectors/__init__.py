"""Detectors as data, and the columnar response that turns particles into events."""
