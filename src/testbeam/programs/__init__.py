"""The outside programs, Delphes and MadGraph, and the engines that run them."""
