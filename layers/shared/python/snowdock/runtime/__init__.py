"""What every function runs on: the Lambda handler, retries, leases, alerts, and the clients for AWS."""
