-- One row per speech and term that may be new, rising or gone, against earlier speeches only.
-- Sentences are counted, not occurrences, and G-squared ranks rare terms low.
with spellings as (
    select sequence, sentence_id, term as spelling, form from staging.terms where is_informative
),

-- A term in fewer than three sentences of the corpus passes no threshold.
term_counts as (
    select sequence, form, count(distinct sentence_id) as n
    from spellings
    group by sequence, form
    qualify sum(n) over (partition by form) >= 3
),

recent as (
    select sequence, compared_sequence from staging.comparisons where reference = 'recent'
),

reference_counts as (
    select recent.sequence, form, sum(n) as n_before, count(*) as n_speeches
    from recent
    inner join term_counts on term_counts.sequence = compared_sequence
    group by recent.sequence, form
),

sizes as (
    select
        speech.speech_id,
        speech.sequence,
        speech.n_sentences as current_size,
        sum(earlier.n_sentences) as reference_size,
        count(*) as n_compared,
        -- Expected counts go by words, so that shorter sentences do not make every term seem rarer.
        speech.n_words as current_word_count,
        sum(earlier.n_words) as reference_word_count,
        current_word_count / (current_word_count + reference_word_count) as current_weight
    from speech_stats as speech
    inner join recent using (sequence)
    inner join speech_stats as earlier on earlier.sequence = compared_sequence
    group by speech.speech_id, speech.sequence, speech.n_sentences, speech.n_words
),

scored as (
    select
        speech_id,
        sequence,
        form,
        coalesce(n, 0)::int as n_sentences,
        coalesce(reference_counts.n_before, 0)::int as n_earlier,
        n_sentences / current_size as share,
        n_earlier / reference_size as before_share,
        (n_sentences + n_earlier) * current_weight as expected,
        round(g_squared(n_sentences, current_word_count, n_earlier, reference_word_count), 6) as log_likelihood,
        n_speeches >= least(3, n_compared) as was_frequent
    from term_counts
    full join reference_counts using (sequence, form)
    inner join sizes using (sequence)
    where current_weight > 0 and current_weight < 1
),

-- 6.63 is p < 0.01.
candidates as (
    select *
    from scored
    where (n_sentences >= 3 and n_earlier = 0)
        or (n_sentences >= 4 and n_sentences > expected and log_likelihood > 6.63)
        or (n_sentences = 0 and was_frequent and log_likelihood > 6.63)
    qualify row_number() over (partition by sequence, n_sentences = 0, n_earlier = 0 order by log_likelihood desc, form) <= 60
),

evidence as (
    select sequence, form, spelling, sentence_id from candidates inner join spellings using (sequence, form)
    union all
    select candidates.sequence, candidates.form, spelling, sentence_id
    from candidates
    inner join recent using (sequence)
    inner join spellings on spellings.sequence = compared_sequence and spellings.form = candidates.form
    where n_sentences = 0
),

spelled_terms as (
    select
        sequence,
        form,
        mode(spelling order by spelling) as term,
        list_sort(list(distinct sentence_id)) as sentence_ids
    from evidence
    group by sequence, form
)

select * from candidates inner join spelled_terms using (sequence, form) order by sequence, form
