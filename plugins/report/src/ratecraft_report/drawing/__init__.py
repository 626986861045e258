"""Figures are laid out once as plain shapes, which become pixels or SVG."""
