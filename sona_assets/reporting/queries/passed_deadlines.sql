-- Commitments whose deadline passed before speech $1, whose sequence is $3.
-- Repeated commitments rank first, and then those of the previous speech.
-- A commitment is minor if its news score is below $2, or if a later one has the same subject.
select
    commitments.*,
    is_mentioned,
    mentioned_in,
    later.text as mention_text,
    (select coalesce(list(text), []) from figures where sentence_id = commitments.sentence_id) as amounts,
    coalesce(has_repetition, false) as is_repeated,
    (
        select arg_min(mention_type, thread_id)
        from thread_mentions
        where sentence_id = mentioned_in and thread_id = commitments.thread_id
    ) as mention_type,
    news_score < $2
    -- The date of an event, or the end of a period, passes without any action.
    or regexp_matches(
        commitments.text, '\b(host|hosting|hosts|hold|holding|attend|meet|take part|participate|visit|until)\b'
    )
    -- A sum for a period is a budget, which has no day on which it is due.
    or (
        regexp_matches(deadline, '(?i)^(over|during|for|in) ')
        and sentence_id in (select sentence_id from figures where kind = 'money')
    )
    or row_number() over (
        partition by coalesce(if(commitments.subject is null, null, thread_id), commitments.sentence_id)
        order by commitments.sentence_id desc
    ) > 1 as is_minor
from fallen_due
inner join commitments using (sentence_id)
inner join speeches on speeches.speech_id = commitments.speech_id
left join (
    select sentence_id, count(repeats) > 0 as has_repetition from thread_mentions group by sentence_id
) using (sentence_id)
left join sentences as later on later.sentence_id = mentioned_in
where fallen_due.speech_id = $1
order by
    news_score + 2 * is_repeated::int + 2 * (sequence = $3 - 1)::int + (is_mentioned is not null)::int desc,
    commitments.sentence_id
