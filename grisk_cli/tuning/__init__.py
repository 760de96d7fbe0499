"""The table of methods, fitting one by name, and choosing among them."""
