"""What Python users call: `compile`, handles, transforms, `gradcheck` and pickling."""
