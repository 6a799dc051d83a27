"""The one intermediate representation: operations, primitives, builder, printer and verifier."""
