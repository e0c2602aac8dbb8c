"""The replica theory: matrix denoising, the branches of solutions, equilibrium and errors."""
