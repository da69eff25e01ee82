"""The CDK stacks and constructs. `Snowdock` adds them to an app."""

from .deployment import Snowdock

__all__ = ["Snowdock"]
