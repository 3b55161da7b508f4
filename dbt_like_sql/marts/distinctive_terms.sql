-- One row per speaker and one of the 40 words that most set them apart. The log odds ratio is
-- divided by its standard error, so that a rare word does not rank by chance.
with totals as (
    select
        *,
        sum(n_uses) over (partition by term) as term_total,
        sum(n_uses) over (partition by speaker) as speaker_total,
        sum(n_uses) over () as total
    from staging.speaker_terms
    where size = 1
),

scored as (
    select
        speaker,
        term,
        n_uses,
        500 * term_total / total as prior,
        n_uses + prior as speaker_count,
        term_total - n_uses + prior as other_count,
        (ln(speaker_count / (speaker_total + 501 - speaker_count)) - ln(other_count / (total - speaker_total + 501 - other_count)))
        / sqrt(1 / speaker_count + 1 / other_count) as z_score
    from totals
)

select speaker, row_number() over (partition by speaker order by z_score desc, term) as rank, term, n_uses, z_score
from scored
where z_score > 0 and n_uses > 1
qualify rank <= 40
order by speaker, rank
