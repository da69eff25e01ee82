"""Events to Slack messages."""
