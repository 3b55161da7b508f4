-- One row per use of an English content word, or of a phrase of two or three words that starts and
-- ends with one. No phrase runs across punctuation. Its `form` is the same in the singular and the
-- plural, and with or without spaces: "load shedding" and "loadshedding" are one term.
with tokens_by_position as (
    select
        sentence_id,
        sequence,
        speaker,
        unnest(tokens) as word,
        unnest(tokens[2:]) as second,
        unnest(tokens[3:]) as third
    from staging.prose_tokens
),

address_words as (
    select term from word_lists where list = 'address'
),

-- An informative term ends in a noun, is not all filler, and has no verb, title or unit of time at either end.
content_words as (
    select
        word,
        singular,
        is_noun,
        is_participle,
        is_filler,
        is_verb or is_time or word in (from address_words) as is_invalid_edge
    from vocabulary
    where regexp_full_match(word, '\pL[\pL\pN]+')
        and not is_foreign
        and word not in (select term from word_lists where list = 'function')
),

first_words as (
    select * from tokens_by_position inner join content_words using (word)
)

select
    sentence_id,
    sequence,
    speaker,
    1 as size,
    word as term,
    singular as form,
    is_noun and not (is_filler or is_participle or is_invalid_edge) as is_informative
from first_words
union all
select
    sentence_id,
    sequence,
    speaker,
    2,
    concat_ws(' ', first_words.word, second),
    first_words.singular || last_word.singular,
    last_word.is_noun and not (first_words.is_filler and last_word.is_filler or first_words.is_invalid_edge or last_word.is_invalid_edge)
from first_words
inner join content_words as last_word on last_word.word = second
union all
select
    sentence_id,
    sequence,
    speaker,
    3,
    concat_ws(' ', first_words.word, second, third),
    first_words.singular || coalesce(middle_word.singular, second) || last_word.singular,
    last_word.is_noun and not (first_words.is_filler and last_word.is_filler or first_words.is_invalid_edge or last_word.is_invalid_edge)
from first_words
inner join content_words as last_word on last_word.word = third
left join content_words as middle_word on middle_word.word = second
where second in ('of', 'and') or middle_word.word is not null
