"""What holds a saved chapter to its code, beyond nbval's comparison of its outputs.

equations  every displayed relation comes from the proof kit
numbers    a quoted number agrees with a computed one
figures    a saved figure shows what its cell draws
plugin     runs those that need a kernel as nbval runs each cell, and chooses chapters for `make check`
"""
