-- One row per text that the style map compares, with its counts of the $1 most frequent words, by their rank.
-- A text is a speech outside quarantine. In an imported corpus, it is a sample of one label's documents,
-- of about $2 words, or more if there would be over $3 samples.
with words as (
    select document_id, sequence, term_counts.speaker, term, n_uses, speeches.speaker is null as is_imported
    from term_counts
    inner join speeches using (speech_id)
    where size = 1 and held_because is null
),

documents as (
    select document_id, speaker, is_imported, min(sequence) as sequence, sum(n_uses) as n_words
    from words
    group by all
),

positions as (
    select
        *,
        sum(n_words) over (partition by speaker order by sequence, length(document_id), document_id) - n_words / 2
            as position,
        sum(n_words) over (partition by speaker) as speaker_words,
        greatest(1, speaker_words // greatest($2, sum(n_words) over () // $3)) as sample_count
    from documents
),

texts as (
    select
        document_id,
        speaker,
        if(is_imported, 0, sequence) as sequence,
        if(is_imported, 1 + floor(position * sample_count / speaker_words)::int, 0) as sample_number,
        if(is_imported, concat(speaker, ' #', sample_number), document_id) as text_id
    from positions
),

vocabulary as (
    select term, row_number() over (order by sum(n_uses) desc, term) - 1 as rank
    from words
    where term != '#'
    group by term
    qualify rank < $1
),

counts as (
    select text_id, speaker, texts.sequence, sample_number, rank, sum(n_uses) as n_uses
    from words
    inner join texts using (document_id, speaker)
    left join vocabulary using (term)
    group by all
)

select
    text_id,
    speaker,
    sum(n_uses)::bigint as n_words,
    coalesce(list(rank order by rank) filter (rank is not null), []) as ranks,
    coalesce(list(n_uses::bigint order by rank) filter (rank is not null), []) as counts
from counts
group by text_id, speaker, sequence, sample_number
order by sequence, speaker, sample_number
