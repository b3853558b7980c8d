"""Grammars, episodes and their files, priors, and the gold language. Nothing here needs torch."""
