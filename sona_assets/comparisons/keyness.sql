-- The terms of the table `sides`, which has rows of term_counts with `is_target`. A term needs $1 uses.
with documents as (
    select is_target, document_id, sum(n_uses) as n_words from sides where size = 1 group by all
),

totals as (
    select
        sum(n_words) filter (is_target)::bigint as target_total,
        sum(n_words) filter (not is_target)::bigint as reference_total
    from documents
),

document_counts as (
    select term, is_target, document_id, sum(n_uses) as n_uses
    from sides
    where term != '#' and size in (from sizes)
    group by all
),

counts as (
    select
        term,
        coalesce(sum(n_uses) filter (is_target), 0)::bigint as target_count,
        coalesce(sum(n_uses) filter (not is_target), 0)::bigint as reference_count,
        count(*) filter (is_target) as target_documents,
        count(*) filter (not is_target) as reference_documents
    from document_counts
    group by term
    having sum(n_uses) >= $1
),

scored as (
    select
        *,
        g_squared(target_count::double, target_total::double, reference_count::double, reference_total::double)
            as log_likelihood,
        -- Hardie's log ratio, in which a count of 0 is 0.5.
        log2(greatest(target_count, 0.5) / target_total / (greatest(reference_count, 0.5) / reference_total))
            as log_ratio,
        target_count / target_total > reference_count / reference_total as is_target
    from counts, totals
),

-- Gries's DP in the side that uses the term more. It equals 1 less the overlap of the two distributions,
-- so documents without the term need no rows.
dispersions as (
    select
        term,
        1 - sum(least(
            n_uses / if(is_target, target_count, reference_count),
            n_words / if(is_target, target_total, reference_total)
        )) as dispersion,
        bool_or(n_words = if(is_target, target_total, reference_total)) as is_only_document,
        max(n_uses) / sum(n_uses) as max_document_share
    from scored
    inner join document_counts using (term, is_target)
    inner join documents using (is_target, document_id)
    group by term
)

select
    term,
    target_count,
    target_total,
    reference_count,
    reference_total,
    log_likelihood,
    log_ratio,
    target_documents,
    reference_documents,
    if(is_only_document, null, round(greatest(0, dispersion), 9)) as dispersion,
    max_document_share
from scored
inner join dispersions using (term)
order by log_likelihood desc, term
