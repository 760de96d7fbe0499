"""Every text format, read and written."""
