-- One row per sentence of eight words or more that an earlier speech said in nearly the same words.
-- Greetings, thanks and other stock phrases are left out: the two must share four informative words.
with long_sentences as (
    select
        sentence_id,
        speech_id,
        sequence,
        words,
        list_distinct([hash(words[n], words[n + 1]) for n in range(1, len(words))]) as bigrams
    from staging.prose_tokens
    where len(words) >= 8
        and not regexp_matches(
            array_to_string(words, ' '),
            '\b(thank|thanks|honou?red|privileged?|welcome|congratulat\w+|condolences|bless|greet\w*|salute|tribute'
            || '|state of (the|our) (nation|union)|joint sitting)\b'
        )
),

informative_words as (
    select sentence_id, list(distinct form) as forms
    from staging.terms
    where size = 1 and is_informative
    group by sentence_id
),

-- Only sentences that share rare trigrams are compared, which keeps the join small.
trigrams as (
    select sentence_id, sequence, trigram
    from (
        select
            sentence_id,
            sequence,
            unnest(list_distinct([hash(words[n], words[n + 1], words[n + 2]) for n in range(1, len(words) - 1)])) as trigram
        from long_sentences
    )
    qualify row_number() over (partition by trigram order by sequence, sentence_id) <= 12
),

candidates as (
    select later.sentence_id, earlier.sentence_id as earlier_sentence_id
    from trigrams as later
    inner join trigrams as earlier on earlier.trigram = later.trigram and earlier.sequence < later.sequence
    where earlier.sequence in (select sequence from speeches where held_because is null)
    group by later.sentence_id, earlier.sentence_id
    having count(*) >= 2
),

similarities as (
    select
        later.speech_id,
        candidates.*,
        2 * len(list_intersect(later.bigrams, earlier.bigrams)) / (len(later.bigrams) + len(earlier.bigrams)) as similarity
    from candidates
    inner join long_sentences as later on later.sentence_id = candidates.sentence_id
    inner join long_sentences as earlier on earlier.sentence_id = candidates.earlier_sentence_id
)

select similarities.*
from similarities
inner join informative_words as later on later.sentence_id = similarities.sentence_id
inner join informative_words as earlier on earlier.sentence_id = earlier_sentence_id
where similarity >= 0.4 and len(list_intersect(later.forms, earlier.forms)) >= 4
qualify row_number() over (partition by similarities.sentence_id order by similarity desc, earlier_sentence_id) = 1
order by speech_id, similarity desc, similarities.sentence_id
