"""From relevance to rules, and from rules to verdicts. A model is only a function from graphs to probabilities."""
