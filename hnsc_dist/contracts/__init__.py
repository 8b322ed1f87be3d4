"""What a method builds on: its declaration, its inputs, its result, its model, and how prognosis is judged."""
