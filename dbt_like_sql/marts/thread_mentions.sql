-- One row per thread and sentence that mentions its subject, beside the earlier promise that it follows.
with mentions as (
    select thread_members.*, speech_id, speaker, said_on, coalesce(words, text) as text, deadline, due_on
    from staging.thread_members
    inner join sentences using (sentence_id)
    left join commitment_clauses using (sentence_id)
),

topics as (
    select thread_id, topic
    from mentions
    inner join staging.topic_matches using (sentence_id)
    group by thread_id, topic
    qualify row_number() over (partition by thread_id order by count(*) desc, topic) = 1
        and 2 * count(*) >= (select count(*) from mentions as thread_rows where thread_rows.thread_id = mentions.thread_id)
),

-- Two commitments' amounts are compared only if each has one in that unit.
amounts as (
    select
        sentence_id,
        unit,
        any_value(text) as text,
        any_value(value) as value,
        any_value(value_max) as value_max,
        any_value(weight) as weight
    from figures
    where unit != '' and sentence_id in (select sentence_id from commitment_clauses)
    group by sentence_id, unit
    having count(*) = 1
),

-- Each promise, beside each earlier promise of the same action on the same thing.
repetitions as (
    select latest.*, earlier as earlier
    from mentions as latest
    inner join mentions as earlier using (thread_id, first_promised_in)
    where earlier.said_on < latest.said_on and not latest.is_retrospective
        -- In a user's thread, one common word such as "jobs" does not identify an undertaking.
        and not (latest.is_custom and regexp_full_match(latest.subject, '\p{Ll}+'))
),

previous_promises as (
    select thread_id, sentence_id, max(earlier.sentence_id) as repeats
    from repetitions
    group by thread_id, sentence_id
),

-- A recurring event's next date is not a postponement, and a deadline under an Act is not compared
-- with that of a Bill that amends it.
deadline_changes as (
    select
        thread_id,
        sentence_id,
        earlier.sentence_id as previous_deadline_in,
        earlier.deadline as previous_deadline,
        earlier.due_on as previous_due_on
    from repetitions
    where earlier.due_on is not null and not regexp_matches(title, '(?i)\b(conference|summit|election)s?$')
    qualify row_number() over (partition by thread_id, sentence_id order by earlier.sentence_id desc) = 1
        and earlier.due_on != due_on
        and ends_with(earlier.subject, 'Act') = ends_with(subject, 'Act')
),

amount_changes as (
    select
        thread_id,
        previous_promises.sentence_id,
        first(latest.text order by latest.weight desc, latest.unit) as amount,
        first(earlier.text order by latest.weight desc, latest.unit) as previous_amount
    from previous_promises
    inner join amounts as latest using (sentence_id)
    inner join amounts as earlier on earlier.sentence_id = repeats and earlier.unit = latest.unit
    where latest.value != earlier.value or latest.value_max is distinct from earlier.value_max
    group by thread_id, previous_promises.sentence_id
)

select
    thread_id,
    title,
    topic,
    sentence_id,
    speech_id,
    speaker,
    said_on,
    text,
    mention_type = 'promise' as is_promise,
    follows,
    subject,
    deadline,
    due_on,
    previous_deadline,
    previous_due_on,
    previous_deadline_in,
    amount,
    previous_amount,
    mention_type,
    first_promised_in,
    repeats
from mentions
left join topics using (thread_id)
left join previous_promises using (thread_id, sentence_id)
left join amount_changes using (thread_id, sentence_id)
left join deadline_changes using (thread_id, sentence_id)
order by thread_id, said_on, sentence_id
