"""The experiment of Finzel, Saranti et al. (2022): their benchmark, their sweep, and the branch that they left open."""
