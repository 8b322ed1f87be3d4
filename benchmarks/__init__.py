"""Each benchmark runs ours and the fastest peer on one input, with one thread each, and checks that they agree."""
