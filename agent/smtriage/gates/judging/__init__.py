"""Which sites are gates, and of what kind."""
