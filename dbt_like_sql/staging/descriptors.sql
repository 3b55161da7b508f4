-- One row per sentence of prose: its length, syllables, reading ease, unknown words, figures and tone.
with unknown_word_counts as (
    select sentence_id, count(*) as n_unknown
    from (select sentence_id, unnest(words) as word from staging.prose_tokens)
    semi join (from vocabulary where is_unknown) using (word)
    group by sentence_id
),

figure_counts as (
    select sentence_id, count(*) as n_figures from figures group by sentence_id
)

select
    sentence_id,
    speech_id,
    sequence,
    len(words) as n_words,
    -- Vowel groups, less a silent final "e".
    len(regexp_extract_all(
        regexp_replace(array_to_string(words, ' '), '([aeiouy][^aeiouyl ]+)e\b', '\1', 'g'), '[aeiouy]+|\d+'
    )) as n_syllables,
    flesch_reading_ease(greatest(1, n_words), n_syllables, n_words) as reading_ease,
    coalesce(n_unknown, 0) as n_unknown,
    coalesce(n_figures, 0) as n_figures,
    coalesce(n_positive - n_negative, 0) as net_tone
from staging.prose_tokens
left join unknown_word_counts using (sentence_id)
left join figure_counts using (sentence_id)
left join sentence_tone using (sentence_id, speech_id)
order by sentence_id
