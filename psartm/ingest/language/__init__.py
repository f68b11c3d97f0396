"""From raw text to words: tokenizers, the language of a text, and phrases."""
