-- Each sentence of speech $1 that repeats an earlier one, beside that one.
select recycled.*, later.text, earlier.text as earlier_text, earlier.speaker, earlier.said_on
from recycled_sentences as recycled
inner join sentences as later using (sentence_id)
inner join sentences as earlier on earlier.sentence_id = earlier_sentence_id
where recycled.speech_id = $1
order by similarity desc, recycled.sentence_id
