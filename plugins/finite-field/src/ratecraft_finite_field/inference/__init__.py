"""Networks from series of states."""
