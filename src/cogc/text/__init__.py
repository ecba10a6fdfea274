"""Tokens, words, sentences, exact values and markers. Nothing here touches a file, clock or network."""
