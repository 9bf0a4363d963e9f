"""Results in, words, figures and the page out."""
