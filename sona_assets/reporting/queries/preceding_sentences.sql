-- The eight sentences before sentence $1 of a speech, nearest first.
select earlier.text
from sentences as sentence
inner join sentences as earlier using (speech_id)
where sentence.sentence_id = $1 and earlier.position between sentence.position - 8 and sentence.position - 1
order by earlier.position desc
