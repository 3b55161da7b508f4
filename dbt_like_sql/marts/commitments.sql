-- One row per sentence that binds its speaker, government or party to something that can be tested.
with threads as (
    select sentence_id, arg_min(thread_id, link_rank) as thread_id
    from staging.thread_members
    where not is_retrospective
    group by sentence_id
)

select
    sentence_id,
    speech_id,
    speaker,
    said_on,
    words as text,
    if(is_promised_object, subject, null) as subject,
    deadline,
    due_on,
    threads.thread_id,
    news_score,
    row_number() over (partition by speech_id order by news_score desc, position)::int as news_rank,
    commitment_id,
    context,
    -- The first object of its verb, up to a relative clause, a purpose or a time. A preposition starts none.
    regexp_replace(
        regexp_replace(
            verb_objects[1],
            '([,;:]| - |\.$|(^| )(that|which|who|so|in order|(this|next) year|to (ensure|be|\w+ (the|our|an?)))\b).*',
            ''
        ),
        '^(to|in|from|with|on|by|for|at|within) .*|^((\S+ ){12}).*', '\2...'
    ).nullif('...').nullif('') as verb_object
from commitment_clauses
inner join sentences using (sentence_id)
inner join thread_links using (sentence_id)
left join threads using (sentence_id)
where link_rank = 1
order by sentence_id
