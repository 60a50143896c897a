"""Logistic and softmax regression, in the order in which a fit uses them.

``columns`` and ``observations`` read the input, and ``basis`` removes its units. ``likelihood`` is the
cost, which ``newton`` minimises. ``separation`` recognises a cost that has no minimum, and
``maximum_likelihood`` joins these and reports what the data determine. ``classifiers`` is what users call.
Logistic regression is the case of two classes.
"""
