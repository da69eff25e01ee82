"""What is known and pending: typed records over DynamoDB, each changed only as it was last read."""
