-- One row per speaker, in order of appearance: how much of the corpus is theirs.
select
    sentences.speaker,
    count(distinct speech_id) as n_speeches,
    count(*) filter (is_prose) as n_sentences,
    count(*) filter (is_modelled) as n_modelled,
    any_value(labels.label_position)::bigint as label_position,
    row_number() over (order by min((speeches.sequence, position))) as sequence
from sentences
inner join speeches using (speech_id)
left join (select distinct sentence_id, label_position from splits) as labels using (sentence_id)
group by sentences.speaker
order by min((speeches.sequence, position))
