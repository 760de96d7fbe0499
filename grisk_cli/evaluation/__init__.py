"""How well scores predict a trait."""
