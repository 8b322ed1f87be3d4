"""What can be said of any tumor or group of tumors, whichever method asks."""
