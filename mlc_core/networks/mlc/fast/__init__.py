"""Packed training, which only saves time: the plain step is in `original_recipe.py`."""
