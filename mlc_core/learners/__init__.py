"""What answers a task: networks, controls, language models and wrappers, and their names."""
