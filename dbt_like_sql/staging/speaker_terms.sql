-- One row per speaker and content word or bigram, leaving out forms of address and the user's stop words.
with excluded_terms as (
    select list(term) as words from word_lists where list in ('address', 'stop')
),

totals as (
    select speaker, size, term, sum(n_uses)::bigint as n_uses
    from term_counts
    where size <= 2 and is_content
    group by speaker, size, term
)

select totals.*
from totals, excluded_terms
where not list_has_any(string_split(term, ' '), excluded_terms.words)
