"""A module for each kind of step, named after its field in `config.steps.Step`."""
