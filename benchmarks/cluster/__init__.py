"""A cluster of grains beside Ray's actors."""
