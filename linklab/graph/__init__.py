"""Connected components, hierarchical linkage and assignment."""
