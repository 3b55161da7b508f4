-- One row per speech and earlier commitment whose deadline passed since the speech before: whether
-- this speech mentions it. It does not judge whether it was kept. Quarantined speeches are left out.
with thread_matches as (
    select
        promise.sentence_id,
        later.speech_id,
        first(later.sentence_id order by later.mention_type = 'mention', later.sentence_id)
            filter (promise.link_rank = 1 and promise.mention_type = 'promise') as thread_match_id,
        true as shares_thread
    from thread_links as promise
    inner join thread_mentions as later using (thread_id)
    group by promise.sentence_id, later.speech_id
)

select
    speech_id,
    sentence_id,
    due_on,
    subject,
    coalesce(thread_match_id, matched_in) as mentioned_in,
    case
        when mentioned_in is not null then true
        -- Only a name of several words is specific enough for its absence to mean anything.
        when not has_partial_match and shares_thread is null and regexp_matches(subject, '^\p{Lu}.* ') then false
    end as is_mentioned
from staging.due_commitments
left join subject_usage using (sequence, subject)
left join thread_matches using (speech_id, sentence_id)
order by speech_id, due_on, sentence_id
