"""What every other folder speaks: types, layouts, signatures, recipes, positions and errors."""
