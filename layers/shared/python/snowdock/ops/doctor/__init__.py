"""`snowdock doctor`: checks what a deployment needs, without starting a job, posting or resuming the warehouse."""
