# Paths start from book/.
format: jb-book
root: index
parts:
  - caption: The problem
    numbered: 1
    chapters:
      - file: problem/regime
      - file: problem/teacher
      - file: problem/activations
  - caption: Theory
    numbered: 1
    chapters:
      - file: theory/replica
      - file: theory/network
      - file: theory/denoising
      - file: theory/universal
      - file: theory/specialisation
      - file: theory/transition
  - caption: Experiments
    numbered: 1
    chapters:
      - file: experiments/sampling
      - file: experiments/gamp
      - file: experiments/simulation
      - file: experiments/lattice
      - file: experiments/measuring
  - caption: Beyond the paper
    numbered: 1
    chapters:
      - file: beyond/diagrams
      - file: beyond/classification
      - file: beyond/glass
      - file: beyond/gaussian
      - file: beyond/correlated
      - file: beyond/descent
      - file: beyond/passing
      - file: beyond/search
      - file: beyond/outlook
  - caption: Reference
    chapters:
      - file: reference/notation
      - file: reference/equations
      - file: reference/notes
      - file: reference/diagnostics
      - file: reference/bibliography
  - caption: Manual
    chapters:
      - file: reference/install
      - file: reference/headless
      - file: reference/cli
      - file: reference/samplers
      - file: reference/training
      - file: reference/experiments
      - file: reference/extending
      - file: reference/interfaces
      - file: reference/api
      - file: reference/code
      - file: reference/performance
      - file: reference/tour
      - file: reference/contributing
