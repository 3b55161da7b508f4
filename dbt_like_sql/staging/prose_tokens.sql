-- One row per sentence of a speaker's own prose, with its words and punctuation in lower case.
select sentence_id, speech_id, sequence, position, speaker, tokens, words
from all_words
where is_prose
