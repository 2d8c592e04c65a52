"""A captured site's photographs, projected on to its surface for whoever looks at it."""
