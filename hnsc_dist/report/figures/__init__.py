"""Each function draws one kind of figure from finished results."""
