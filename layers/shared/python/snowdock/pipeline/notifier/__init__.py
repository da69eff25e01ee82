"""The notifier: turns events into Slack messages."""
