"""Figures and HTML from results. Nothing here computes a statistic."""
