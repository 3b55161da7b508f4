-- One row per sentence with positive or negative words. A negation just before a word inverts its polarity.
with tokens_by_position as (
    select
        sentence_id,
        speech_id,
        unnest(words) as word,
        unnest(list_prepend('', words)) as word_before
    from staging.prose_tokens
),

polarities as (
    select
        sentence_id,
        speech_id,
        (topic = 'positive') != regexp_matches(word_before, '^(not|no|never|without)$|n''t$') as is_positive
    from tokens_by_position
    inner join word_lists on word_lists.list = 'tone' and word_lists.term = tokens_by_position.word
)

select
    sentence_id,
    speech_id,
    count(*) filter (is_positive) as n_positive,
    count(*) filter (not is_positive) as n_negative
from polarities
group by sentence_id, speech_id
