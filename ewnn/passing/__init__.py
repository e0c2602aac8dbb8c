"""Message passing on the weights: the algorithm whose fixed point is (102)."""
