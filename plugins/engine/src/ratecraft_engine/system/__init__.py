"""From a plan to formulas over slots of the workspace."""
