"""Evidence, playbooks and facts in; a diagnosis out."""
