"""What every function shares: taking messages, retrying, and telling a person when retries do not help."""
