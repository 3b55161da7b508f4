-- One commitment of speech $1 per thread that repeats an earlier promise.
with mentions as (
    select thread_mentions.*, context, news_score, news_rank
    from thread_mentions
    left join commitments using (sentence_id)
)

select
    mention.*,
    (select coalesce(list(text), []) from figures where figures.sentence_id = mention.sentence_id) as amounts,
    (
        select list(earlier order by earlier.said_on, earlier.sentence_id)
        from mentions as earlier
        where earlier.thread_id = mention.thread_id and earlier.said_on < mention.said_on
    ) as earlier_mentions
from mentions as mention
inner join sentences as repeated on repeated.sentence_id = repeats
where mention.speech_id = $1 and news_score is not null
    -- Another speaker's promise of many years ago is seldom the same undertaking.
    and (repeated.speaker = mention.speaker or repeated.said_on > mention.said_on - interval 6 year)
qualify row_number() over (
    partition by mention.thread_id order by coalesce(previous_deadline, previous_amount) is null, news_rank
) = 1
order by news_rank, coalesce(previous_deadline, previous_amount) is null, mention.thread_id
