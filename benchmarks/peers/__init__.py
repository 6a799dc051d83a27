"""The other tools, each in its best form. Import a module of this folder only where its tool is to run."""
