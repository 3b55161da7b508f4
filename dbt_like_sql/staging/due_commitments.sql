-- One row per speech and earlier commitment whose deadline passed since the speech before.
-- Quarantined speeches are left out.
with periods as (
    select speech_id, sequence, lag(delivered_on) over (order by sequence) as previous_date, delivered_on
    from speeches
    where speaker is not null and held_because is null
)

select periods.speech_id, sequence, sentence_id, due_on, subject
from periods
inner join commitments on due_on >= previous_date and due_on < delivered_on
where commitments.speech_id in (select speech_id from periods)
order by sequence, sentence_id
