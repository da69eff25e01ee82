"""`snowdock doctor`: tries all that a deployment needs, and launches, posts and wakes nothing."""
