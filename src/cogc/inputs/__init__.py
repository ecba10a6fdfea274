"""Files and folders on disk, read as text and as sources."""
