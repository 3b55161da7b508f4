-- The rows of promises.csv: every mention in a thread, and every commitment that is in none.
with statements as (
    select sentence_id, speech_id, speaker, said_on, text, subject, deadline, due_on
    from commitments
    anti join thread_mentions using (sentence_id)
    union all by name
    from thread_mentions
)

select
    sentence_id,
    speech_id,
    speaker,
    said_on,
    text,
    subject,
    deadline,
    due_on,
    sentence_id in (select sentence_id from commitments) as is_commitment,
    thread_id,
    title as thread,
    topic as thread_topic,
    follows,
    mention_type,
    repeats,
    previous_deadline,
    previous_due_on,
    previous_amount
from statements
order by sentence_id, thread_id
