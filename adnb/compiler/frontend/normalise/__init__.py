"""From the checked tree to the IR: one value for each subexpression, and regions in place of jumps."""
