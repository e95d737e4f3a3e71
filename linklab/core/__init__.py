"""The data types that pass between the stages. They depend on NumPy alone."""
