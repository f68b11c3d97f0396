"""The families and their methods, against each other and against other programs."""
