"""Inputs: JSON messages, one gas a topic, and Modbus TCP."""
