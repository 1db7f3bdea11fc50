"""The installed TORAX's own time step, as functions for the engine's loop."""
