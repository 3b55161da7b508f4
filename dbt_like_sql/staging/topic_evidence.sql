-- One row per sentence and named topic that has one of the topic's terms. Each distinct strong term adds 5
-- to `weight`, and each weak term 2. A term inside a longer term or an idiom of the same topic adds nothing.
with phrases as (
    select
        topic,
        term,
        case list when 'topic' then 5 when 'weak' then 2 else 0 end as weight,
        string_split(unnest([
            term, term || 's', regexp_replace(regexp_replace(term, '(ss|x|ch|sh)$', '\1es'), '([^aeou])y$', '\1ies')
        ]), ' ') as phrase
    from word_lists
    where list in ('topic', 'weak', 'idiom')
        -- Tokens are in lower case, so a term such as "IT" or "WHO" would match a function word.
        and term not in (select term from word_lists where list = 'function')
),

candidates as (
    select sentence_id, topic, term, weight, phrase, first_index, first_index + len(phrase) - 1 as last_index
    from (
        select sentence_id, unnest(tokens) as word, unnest(tokens[2:]) as second, generate_subscripts(tokens, 1) as first_index
        from staging.prose_tokens
    )
    inner join (select distinct *, phrase[1] as word, phrase[2] as expected_second from phrases) using (word)
    where coalesce(expected_second, second) is not distinct from second
),

-- Of the entries that match the same words, an idiom comes first, and then a strong term.
occurrences as (
    select sentence_id, topic, term, weight, first_index, last_index
    from candidates
    inner join staging.prose_tokens using (sentence_id)
    where tokens[first_index:last_index] = phrase
    qualify row_number() over (
        partition by sentence_id, topic, first_index, last_index order by weight > 0, weight desc, term
    ) = 1
),

matched_terms as (
    select distinct sentence_id, topic, term, weight
    from occurrences
    anti join occurrences as longer
        on longer.sentence_id = occurrences.sentence_id
        and longer.topic = occurrences.topic
        and longer.first_index <= occurrences.first_index
        and longer.last_index >= occurrences.last_index
        and longer.last_index - longer.first_index > occurrences.last_index - occurrences.first_index
    where weight > 0
)

select sentence_id, topic, sum(weight)::integer as weight from matched_terms group by sentence_id, topic
