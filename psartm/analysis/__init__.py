"""Using a finished model: evaluation, prediction, search, export, tuning and reports."""
