"""Plan a study's steps, reuse the finished ones, and publish a run."""
