"""Plan, schedule and execute one graph of steps, and keep the steps and runs of a folder."""
