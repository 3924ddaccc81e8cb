"""One evaluator for every language: what a condition comes to on one architecture."""
