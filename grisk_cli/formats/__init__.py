"""Every file format, by subject."""
