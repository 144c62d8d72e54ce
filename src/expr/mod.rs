//! From expression text to a checked program that both engines run.
