-- Sentences of speech $1 with an amount whose weight is at least $2.
-- An amount that no earlier speech has ranks higher, and so does money that is yet to be spent.
with earlier_amounts as (
    select distinct value, unit
    from figures
    inner join speeches using (speech_id)
    where held_because is null and sequence < (select sequence from speeches where speech_id = $1)
),

sentence_amounts as (
    select
        sentence_id,
        list(text) as amounts,
        max(weight + 0.3 * (earlier_amounts.value is null)::int) as rank_weight,
        max(weight) as weight,
        bool_or(kind = 'money') as has_money,
        arg_max((figures.value, value_max), greatest(abs(figures.value), abs(value_max))) as bounds
    from figures
    left join earlier_amounts using (value, unit)
    where speech_id = $1 and figures.unit != ''
    group by sentence_id
)

select sentence_id, sentences.speaker, sentences.said_on, sentences.text, context, deadline, amounts
from sentence_amounts
inner join sentences using (sentence_id)
left join commitments using (sentence_id)
where weight >= $2 and length(sentences.text) < 300 and not regexp_matches(sentences.text, '[,:]$|\bwould\b')
qualify news_score is not null or row_number() over (partition by bounds order by sentence_id) = 1
order by
    rank_weight + (has_money and regexp_matches(sentences.text, '\b(will|planned|set aside)\b'))::int desc,
    sentence_id
