"""Pythia in this process: from a model or a user's file to particles."""
