"""The data model that all other folders share: types, layouts, signatures, recipes, source positions and errors."""
