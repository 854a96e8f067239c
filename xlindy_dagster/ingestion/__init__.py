"""From files on disk to committed rows."""
