"""`linklab label`: ask a person, or a truth file, about the pairs that teach the model most."""
