-- One row per sentence and published thread. A thread is published if the user defined it, or if a speech
-- mentions it after the one that started it, and it has a promise or a progress report.
with published as (
    select thread_id
    from thread_links
    where is_custom or not is_retrospective
    group by thread_id
    having bool_or(is_custom) or (count(distinct speech_number) > 1 and bool_or(mention_type != 'mention'))
)

select * from thread_links semi join published using (thread_id)
