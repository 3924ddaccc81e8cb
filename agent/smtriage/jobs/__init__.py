"""What every door calls: diagnose, check and audit."""
