"""Jobs: what starts a run (`triggers`), the launcher and runner that carry it out, and each kind of step."""
