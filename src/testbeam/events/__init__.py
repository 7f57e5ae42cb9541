"""The event schema, and the flat columns of particles that lead to it."""
