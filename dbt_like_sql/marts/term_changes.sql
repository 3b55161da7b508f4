-- One row per speech and one of its 12 most significant new, rising or gone terms, against earlier
-- speeches only. A term is new or gone only if no form of it is anywhere in the text, greetings
-- included. It is not new if a synonym was used before.
with recent as (
    select sequence, list(compared_sequence) as compared
    from staging.comparisons
    where reference = 'recent'
    group by sequence
),

accepted as (
    select list(sequence) as accepted_sequences from speeches where held_because is null
),

classified as (
    select
        candidates.*,
        list_concat(sequences, synonym_sequences) as all_sequences,
        case
            when n_sentences = 0 then if(list_contains(sequences, sequence), null, 'gone')
            when n_earlier = 0
                and coalesce(list_min(list_intersect(all_sequences, accepted_sequences)) >= sequence, true) then 'new'
            when n_earlier = 0 and list_has_any(all_sequences, compared) then null
            when n_sentences >= 4 and log_likelihood > 6.63 then 'rising'
        end as change
    from staging.term_candidates as candidates
    left join term_usage using (sequence, term)
    inner join recent using (sequence)
    cross join accepted
    where change is not null
),

-- Drop a term that mostly occurs inside a longer one, as "shedding" in "load shedding".
maximal_terms as (
    select shorter.*
    from classified as shorter
    anti join classified as longer
        on longer.sequence = shorter.sequence
        and longer.term != shorter.term
        and (longer.change = 'gone') = (shorter.change = 'gone')
        and contains(longer.form, shorter.form)
        and longer.n_sentences >= 0.6 * shorter.n_sentences
        and (shorter.change != 'gone' or longer.n_earlier >= 0.6 * shorter.n_earlier)
)

select
    speech_id,
    change,
    row_number() over (partition by sequence, change order by log_likelihood desc, term) as rank,
    term,
    n_sentences,
    n_earlier as n_before,
    share,
    before_share,
    log_likelihood,
    sentence_ids
from maximal_terms
qualify rank <= 12
order by speech_id, change, rank
