"""Scenario files and simulated studies."""
