"""Kandinsky figures (Müller and Holzinger): a few coloured shapes in a unit square, with y pointing down."""
