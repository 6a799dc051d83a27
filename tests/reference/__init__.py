"""The oracle: an interpreter of loma source, and random programs to run on it. It shares no code with adnb."""
