"""A model's investigation: it starts from the rules' answer, uses read-only tools, and is verified before it counts."""
