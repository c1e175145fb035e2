"""The pages' stylesheet, scripts and icon."""
