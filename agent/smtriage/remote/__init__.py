"""Everything that is fetched from GitHub or sent to it."""
