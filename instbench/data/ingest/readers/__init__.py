"""Readers that list a source's labelled clips: a folder, a label table, a Hugging Face dataset."""
