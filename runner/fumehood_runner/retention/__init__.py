"""Bounds what is stored."""
