"""The three levels as an experiment with people: its design, its folder, and its scores."""
