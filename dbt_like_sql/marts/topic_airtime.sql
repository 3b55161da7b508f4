-- One row per speech and topic: the share of its sentences that are about the topic, beside the speech
-- before and the speaker's own earlier mean. A sentence can have several named topics.
with topic_sentences as (
    select 'named' as method, topic, sentence_id, sequence
    from staging.topic_matches
    union all
    select 'lda', topic, sentence_id, sequence
    from lda_topics
    inner join staging.prose_tokens using (sentence_id)
),

sentence_lists as (
    select method, topic, sequence, list(sentence_id order by sentence_id) as ids
    from topic_sentences
    group by method, topic, sequence
),

shares as (
    select
        speech_id,
        sequence,
        speaker,
        method,
        topic,
        coalesce(ids, []) as sentence_ids,
        len(sentence_ids) / speech_stats.n_sentences as share,
        if(held_because is null, share, null) as reference_share
    from speech_stats
    inner join speeches using (speech_id, sequence)
    cross join (select distinct method, topic from topic_sentences)
    left join sentence_lists using (method, topic, sequence)
)

select
    speech_id,
    sequence,
    method,
    topic,
    len(sentence_ids) as n_sentences,
    share,
    lag(reference_share ignore nulls) over (partition by method, topic order by sequence) as previous_share,
    round(avg(reference_share) over (
        partition by method, topic, speaker order by sequence rows between unbounded preceding and 1 preceding
    ), 9) as speaker_share,
    sentence_ids
from shares
order by sequence, method, share desc, topic
