"""Playbooks: loading, validating, vetting, matching and searching them."""
