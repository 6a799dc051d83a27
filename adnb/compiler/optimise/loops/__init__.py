"""Loop transformations, most of which make a loop parallel or its accesses contiguous."""
