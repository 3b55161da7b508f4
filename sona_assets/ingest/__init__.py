"""Import speeches and labelled corpora into a home, and resolve their dates and speakers."""
