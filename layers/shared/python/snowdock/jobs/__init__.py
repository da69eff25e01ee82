"""Runs what comes after a load: a runner, and a module for each kind of step."""
