"""`snowdock init`: a new project, with a feed proposed from a sample file."""
