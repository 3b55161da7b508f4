-- One row per speaker and one of their 15 commonest words or bigrams. Terms among the 30 commonest
-- of most speakers, such as the country's name, are left out.
with ranked as (
    select *, row_number() over (partition by speaker, size order by n_uses desc, term) as frequency_rank
    from staging.speaker_terms
),

shared_terms as (
    select term
    from ranked
    where frequency_rank <= 30
    group by term
    having count(*) > greatest(1, 0.6 * (select count(*) from speakers))
)

select speaker, size, row_number() over (partition by speaker, size order by frequency_rank) as rank, term, n_uses
from ranked
where term not in (from shared_terms)
qualify rank <= 15
order by speaker, size, rank
