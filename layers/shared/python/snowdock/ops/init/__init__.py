"""`snowdock init`: writes a new project, with a feed proposed from a sample file."""
