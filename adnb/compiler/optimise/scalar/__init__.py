"""Optimisations that keep the shape of loop nests."""
