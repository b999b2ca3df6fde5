"""The inputs, forecasters and notifiers that ship with dgawatch."""
