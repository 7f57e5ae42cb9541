"""Simplified models as data: their spectra, decays and cross sections."""
