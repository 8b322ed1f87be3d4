"""What all methods say of one gene or one patient."""
