-- One row per speech: length, readability and tone, each ranked against earlier speeches.
with speech_totals as (
    select
        speech_id,
        sequence,
        count(*) as n_sentences,
        sum(sentence.n_words)::int as n_words,
        avg(sentence.n_words) as words_per_sentence,
        flesch_reading_ease(words_per_sentence, sum(n_syllables), sum(sentence.n_words)) as reading_ease,
        100 * sum(net_tone) / greatest(1, sum(sentence.n_words)) as tone
    from staging.descriptors as sentence
    group by speech_id, sequence
)

select
    speech.*,
    count(earlier.speech_id) as earlier_speeches,
    count(*) filter (earlier.n_words < speech.n_words) as longer_than,
    count(*) filter (earlier.reading_ease < speech.reading_ease) as easier_than,
    count(*) filter (earlier.tone < speech.tone) as brighter_than
from speech_totals as speech
left join speech_totals as earlier
    on earlier.sequence < speech.sequence
    and earlier.speech_id in (select speech_id from speeches where held_because is null)
group by all
order by speech.sequence
