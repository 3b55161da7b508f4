-- One row per document, speaker and word of prose, or phrase that occurs twice in the corpus. Words that
-- write an amount, such as "five", "R5" and "rand", all count as '#'. "-ize" and "-ise" are one spelling.
with word_uses as (
    select sentence_id, unnest(words) as word, unnest(list_prepend('', words)[:-2]) as word_before
    from staging.prose_tokens
),

number_words as (
    select distinct word
    from word_uses
    where regexp_matches(word, '^r?\d') or word in (select term from word_lists where list = 'number')
),

-- A unit such as "real" or "won" is also an ordinary word, so most of its uses must follow a number.
amount_words as (
    from number_words
    union
    select word
    from word_uses
    where word in (select term from word_lists where list = 'unit')
    group by word
    having avg((word_before in (from number_words) or word_before = 'per')::int) > 0.5
),

uses as (
    select sentence_id, 1 as size, if(word in (from amount_words), '#', word) as term from word_uses
    union all
    select sentence_id, size, term
    from staging.terms
    where size > 1
        and split_part(term, ' ', 1) not in (from amount_words)
        and split_part(term, ' ', -1) not in (from amount_words)
),

spellings as (
    select
        term as spelling,
        arg_max(term, (count(*), term)) over variants as term,
        sum(count(*)) over variants as corpus_count
    from uses
    group by uses.term
    window variants as (partition by regexp_replace(uses.term, '(\pL{3})iz(e[sdr]?|ing|ations?)\b', '\1is\2', 'g'))
)

select
    coalesce(group_id, sentence_id) as document_id,
    speech_id,
    speaker,
    year(said_on)::int as year,
    month(said_on)::int as month,
    size,
    spellings.term,
    count(*)::int as n_uses,
    any_value(size > 1 or spelling in (select term from staging.terms where size = 1)) as is_content
from uses
inner join spellings on spelling = uses.term
inner join sentences using (sentence_id)
where size = 1 or corpus_count > 1
group by all
