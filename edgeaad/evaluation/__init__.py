"""How well a decoder does."""
