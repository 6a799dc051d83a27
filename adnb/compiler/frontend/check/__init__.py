"""From syntax to the checked tree. Every mistake of a user's is found here, and raised as a `Refusal`.

A `Refusal` without findings means that the cause has been reported already, which is what keeps errors from cascading.
Expressions nest in each other, so these modules import one another as modules, never name by name.
"""
