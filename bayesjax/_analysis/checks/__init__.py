"""Checks of a model's assumptions against raw data."""
