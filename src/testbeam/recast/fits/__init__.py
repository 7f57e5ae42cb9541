"""Likelihood fits with analytic derivatives, and the CLs limits that follow from them."""
