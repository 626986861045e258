"""From Python to machine code. Nothing here knows of models."""
