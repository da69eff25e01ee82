"""The handshake: holds a feed's files until their delivery is complete, and reports a missed deadline."""
